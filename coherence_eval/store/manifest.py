"""The file beside each result file that says what was run, and under which settings."""

import json
import os
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

import msgspec

from coherence_eval.benchmarks.base import Metric, Source
from coherence_eval.benchmarks.registry import BUILT_IN
from coherence_eval.benchmarks.rules import ALWAYS_RECORDED, OLD, OLD_RULES
from coherence_eval.config.model import OfficialUse, Prices
from coherence_eval.files import Json, write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.decision import Decision

FORMAT_VERSION = 2
SUFFIX = ".manifest.json"

Phase = Literal["answer", "illustrate", "judge", "errors"]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    benchmark: str
    variant: str = ""
    dataset: str = ""
    """Where each data file is a benchmark of its own, its name."""
    phase: Phase = "answer"
    tag: str
    subfolder: str | None = ""
    """The way from the tag's folder to this file's; None if the file is in no such folder."""
    runner: str
    """Of the model under test, in every phase."""
    wording: str
    """ours, upstream or custom."""
    official: OfficialUse | None = None
    settings: Json = field(default_factory=dict)
    """What changes answers. A file holds answers under one set of these only."""
    not_applied: tuple[str, ...] = ()
    """The settings that the model had no way to take."""
    warnings: dict[str, str] = field(default_factory=dict)
    """What its replies gave cause to doubt, by kind."""
    rules: dict[str, int] = field(default_factory=dict)
    """The version of each rule that its requests were made under."""
    started: str | None = None
    """The day on which its first reply was asked for."""
    source: str
    global_ids: bool = False
    """An id is the same item in any data file of its benchmark, whatever the file's name."""
    data: str | None = None
    images_root: str | None = None
    benchmark_spec: str = ""
    benchmark_options: Json = field(default_factory=dict)
    follows: str | None = None
    """The result file of the phase before, relative to this file's folder."""
    prices: Prices = field(default_factory=Prices)
    metrics: tuple[Metric, ...] = ()
    column_order: tuple[str, ...] = ()
    libraries: dict[str, str] = field(default_factory=dict)
    invalid_rows: int = 0
    needs_judge: int = 0
    """How many of the selected items this phase cannot score, since only a judge can."""
    decision: Decision | None = None
    """Under --against, in the phase that has the scores."""
    tested: tuple[str, ...] | None = None
    """After an early stop, the keys of the items that the verdict rests on. Only they enter a figure."""
    clusters: dict[str, str] = field(default_factory=dict)
    """The cluster of each selected item, and of the other items in those clusters, which a sample left out."""
    selected: dict[str, dict[str, str]] = field(default_factory=dict)
    """The key of each selected item, with its groups."""

    @property
    def family(self) -> str:
        """What its task is a variant of."""
        return " ".join(filter(None, (self.benchmark, self.dataset)))

    @property
    def task(self) -> str:
        return " ".join(filter(None, (self.family, self.variant)))

    @property
    def data_folder(self) -> Path:
        """The one that holds every domain of its dataset."""
        file = Path(self.data or "")
        return file.parent.parent if self.source == Source(file, file, has_own_folder=True).name else file.parent

    @property
    def is_built_in(self) -> bool:
        return self.benchmark_spec.lower() in BUILT_IN

    @property
    def by_judge(self) -> bool:
        return self.phase in ("judge", "errors")

    def followed_file(self, result_file: Path) -> Path:
        return Path(os.path.normpath(result_file.parent / (self.follows or "")))

    def write(self, result_file: Path) -> None:
        write_json(manifest_path(result_file), msgspec.to_builtins(self))


def manifest_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + SUFFIX)


def following_name(result_file: Path, phase: Phase) -> str:
    return f"{result_file.stem.rpartition('_')[0]}_{'judged' if phase == 'judge' else 'drawn'}.jsonl"


def is_result_name(name: str) -> bool:
    """macOS puts a "._" file beside each file that it copies to another kind of disk."""
    return not name.startswith("._")


def result_files_in(folder: Path) -> list[Path]:
    """Those that have a manifest."""
    paths = (path.with_name(path.name.removesuffix(SUFFIX)) for path in sorted(folder.glob(f"?*{SUFFIX}")))
    return [path for path in paths if is_result_name(path.name) and path.exists()]


def read_manifest(result_file: Path) -> Manifest | None:
    path = manifest_path(result_file)
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path} was written by a newer coherence-eval: upgrade to read it")
        manifest = msgspec.convert(_from_format_1(stored) if stored["format_version"] == 1 else stored, Manifest)
        shared: dict[object, dict[str, str]] = {}  # Items are many, and their distinct groups are few.
        selected = {
            key: shared.setdefault((*groups, *groups.values()), groups) for key, groups in manifest.selected.items()
        }
        return replace(manifest, rules=_rules_it_predates(manifest) | manifest.rules, selected=selected)
    except (ValueError, LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise UsageError(f"{path} is damaged ({error}): restore it, or use another --tag") from None


def _rules_it_predates(manifest: Manifest) -> dict[str, int]:
    own_words = manifest.phase != "answer" or manifest.wording == "ours"
    where = manifest.benchmark_spec.lower(), manifest.phase
    return {name: OLD for name, applies in ALWAYS_RECORDED.items() if applies == where and own_words}


def _from_format_1(stored: Json) -> Json:
    """It keeps its version, since some of its rules show only once it is resumed. Groups could be of any type."""
    rules = {name: OLD for name in stored.get("benchmark_options", ()) if name in OLD_RULES}
    selected = stored.get("selected", {})
    if not all(isinstance(name, str) for groups in selected.values() for name in groups.values()):
        selected = {key: {by: str(name) for by, name in groups.items()} for key, groups in selected.items()}
    clusters = {key: str(cluster) for key, cluster in stored.get("clusters", {}).items()}
    return stored | {"rules": rules, "selected": selected, "clusters": clusters}


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    sdks, engines = ("openai", "anthropic", "google-genai"), ("torch", "transformers", "vllm", "qwen-vl-utils", "ray")
    for name in ("coherence-eval", "pillow", *sdks, *engines, "diffusers"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
