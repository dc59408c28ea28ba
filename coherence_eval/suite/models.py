"""A suite's models, with each glob over checkpoints expanded."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.config.model import Model
from coherence_eval.engine.layout import model_tag
from coherence_eval.files import Json, absolute, natural_order, safe_name
from coherence_eval.problems import UsageError, within
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.listing import Listing
from coherence_eval.store.step_names import step_in
from coherence_eval.suite.file import Entry, SuiteFile, beside

MOST_MODELS = 1000
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True, eq=False)
class Member:
    """One row of the tables."""

    place: str
    spec: str
    tag: str
    listing: Listing
    values: Json
    """Its options of `run`."""


def members_of(suite: SuiteFile, output_dir: Path) -> list[Member]:
    members: dict[str, Member] = {}
    for entry in suite.models:
        with within(entry.place):
            for spec, name in _matches(suite.path, entry.values["model"]):
                member = _member(suite, entry, spec, name, len(members), output_dir)
                # Many file systems take two spellings for one folder.
                if (other := members.setdefault(member.tag.casefold(), member)) is not member:
                    earlier = other.place.rpartition(", ")[2]
                    raise UsageError(f"its tag {member.tag} is also that of {earlier}: give each its own tag")
                if len(members) > MOST_MODELS:
                    raise UsageError(f"a suite takes at most {MOST_MODELS:,} models: narrow the glob")
    return list(members.values())


def located(suite: Path, spec: str) -> str:
    """A model's spec with its folder or file named from anywhere, if that lies beside the suite."""
    start, path, end = _around_path(spec)
    return f"{start}{found}{end}" if path and (found := beside(suite, path)).exists() else spec


def _around_path(spec: str) -> tuple[str, str, str]:
    """The part of a spec that may be a path, with what stands before and after it."""
    model, can = Model(spec), capabilities(spec)
    if can.batched and (file := model.name.rpartition(":")[0]).endswith(".py"):
        return f"{model.runner}:", file, model.name.removeprefix(file)
    return (f"{model.runner}:", model.name, "") if can.loads_weights else (spec, "", "")


def _matches(suite: Path, spec: str) -> list[tuple[str, str]]:
    """Each model's spec. Under a glob, also the part of its path that tells it from the others."""
    start, pattern, end = _around_path(spec)
    if not _WILDCARD.search(pattern) or beside(suite, pattern).exists():
        return [(located(suite, spec), "")]
    pattern, is_wanted = os.path.normpath(os.path.expanduser(pattern)), Path.is_file if end else Path.is_dir
    found = sorted(glob.glob(pattern, root_dir=absolute(suite).parent), key=natural_order)
    if not (found := [path for path in found if is_wanted(beside(suite, path))]):
        kind = "file" if end else "folder"
        raise UsageError(f"no {kind} matches {beside(suite, pattern)}: a path is relative to the suite's file")
    wild = [index for index, part in enumerate(Path(pattern).parts) if _WILDCARD.search(part)]
    names = ("-".join(Path(path).parts[index] for index in wild).removesuffix(".py") for path in found)
    return [(f"{start}{beside(suite, path)}{end}", name) for path, name in zip(found, names, strict=True)]


def _member(suite: SuiteFile, entry: Entry, spec: str, name: str, place: int, output_dir: Path) -> Member:
    values = dict(entry.values)
    tag, label, group = (values.pop(key, suite.defaults.get(key, "")) for key in ("tag", "label", "group"))
    del values["model"]
    function = _around_path(spec)[1] if name and capabilities(spec).anonymous else None
    if name:
        tag, label = "-".join(filter(None, (tag, name))), label and f"{label} {name}"
        if (step := step_in(name)) is not None:
            values.setdefault("step", step)
    if not tag and capabilities(spec).anonymous:
        raise UsageError(f"{spec} needs a tag, since we cannot see its weights: add one")
    tag = safe_name(tag or model_tag(Model(spec), output_dir))
    return Member(entry.place, spec, tag, Listing(label, group, place, function=function), values)
