"""Reading result files, ours and the published harness's."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from coherence_eval.benchmarks.base import Row
from coherence_eval.benchmarks.coherence.arrangement import EXACT, KENDALL, LENIENT, SLOT, read_arrangement
from coherence_eval.benchmarks.coherence.items import groups_of
from coherence_eval.files import Json, digest, safe_name
from coherence_eval.messages import Reply
from coherence_eval.metrics import kendall_tau_mapped_0_1, slot_accuracy
from coherence_eval.store.journal import side_replies
from coherence_eval.store.manifest import Manifest, read_manifest
from coherence_eval.store.records import Brief, Line, scan, upstream_error
from coherence_eval.store.usage import Usage

_UPSTREAM_NAME = re.compile(
    r"(?P<stem>.*?)(?:_(?P<runner>[a-z]+)_eval|_eval|_ablation_\w+)?(?:\.\w+_only)?\.(?i:jsonl)"
)
_OLD_STEM = re.compile(r"(?:(?P<model>.+)_)?(?P<domain>[^_]+)_full\.reasonable")


@dataclass
class ResultFile:
    path: Path
    manifest: Manifest
    """Made up, with format version 0, for a file of the published harness."""
    rows: list[Row] = field(default_factory=list)
    """One for each selected item, with or without a record."""
    usage: Usage = field(default_factory=Usage)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The cause and message of each failed item."""
    damaged_lines: list[int] = field(default_factory=list)
    before: "ResultFile | None" = None
    """The phase that this one builds on."""
    places: dict[str, tuple[int, int]] = field(default_factory=dict, repr=False)
    predictions: dict[str, Any] = field(default_factory=dict, repr=False)

    def record(self, key: str) -> Json | None:
        if key not in self.places:
            return None
        with self.path.open("rb", buffering=0) as file:
            record: Json = json.loads(os.pread(file.fileno(), self.places[key][1], self.places[key][0]))
        return record

    @property
    def phases(self) -> list["ResultFile"]:
        """From the model's answers to this file."""
        return [*self.before.phases, self] if self.before else [self]


def read_result_file(path: Path, *, reparse: bool = False) -> ResultFile:
    """`reparse` scores the published harness's replies afresh, which adds the lenient parser and costs a full read."""
    manifest = read_manifest(path)
    found: dict[str, tuple[Brief, tuple[int, int]]] = {}
    damaged = []
    for line in scan(path) if manifest is None or path.exists() else ():
        brief = line.brief if line.brief and line.brief.status else _from_upstream(line, reparse)
        if line.key is not None and brief is not None:
            found[line.key] = brief, (line.offset, len(line.text))
        elif manifest is None:
            # With a manifest, the item of a damaged line shows up as missing.
            damaged.append(line.number)
    manifest = manifest or _upstream_manifest(path, {key: brief for key, (brief, _) in found.items()}, reparse)
    result = ResultFile(path, manifest, damaged_lines=damaged)
    if manifest.benchmark != "coherence":
        result.predictions = {key: brief.prediction for key, (brief, _) in found.items()}
    if manifest.follows:
        result.before = read_result_file(Path(os.path.normpath(path.parent / manifest.follows)))
    for key, groups in manifest.selected.items():
        brief, place = found.get(key) or (Brief(status="missing"), None)
        if place and result.before and brief.answer_hash != digest(result.before.predictions.get(key)):
            brief, place = Brief(status="missing"), None  # made from an answer that has since changed
        if place:
            result.places[key] = place
        if brief.failure:
            result.failures.append((brief.failure["cause"], brief.failure["message"]))
        status, cluster = brief.status or "missing", manifest.clusters.get(key)
        result.rows.append(Row(manifest.source, key, status, groups, brief.scores or {}, cluster, brief.answer))
    aside = side_replies(path, {key: (brief.item_hash, brief.usage.replies) for key, (brief, _) in found.items()})
    unfinished = [attempt for (key, _), held in aside.items() if key in manifest.selected for attempt in held.values()]
    result.usage = Usage.total(
        [Usage.of(unfinished), *(found[key][0].usage for key in manifest.selected if key in found)]
    )
    return result


def _from_upstream(line: Line, reparse: bool) -> Brief | None:
    brief = line.brief
    if brief is None or not (answer := _arrangement(brief.answer)):
        return None
    brief.answer, prediction = answer, _arrangement(brief.prediction)
    record = json.loads(line.text) if reparse or prediction is None else {}
    if record and not record.keys() & {"raw_output", "prediction"}:
        return None
    kendall = kendall_tau_mapped_0_1(prediction, answer) if brief.partial_score is None else brief.partial_score
    brief.scores = {
        EXACT.name: float(prediction == answer),
        KENDALL.name: kendall,
        SLOT.name: slot_accuracy(prediction, answer),
    }
    if reparse and isinstance(record.get("raw_output"), str):
        outcome = read_arrangement([Reply(record["raw_output"])], brief.answer)
        prediction, brief.scores = outcome.prediction, outcome.scores
    brief.status = "unparsed" if prediction is None else "ok"
    if record and (error := upstream_error(record)):
        brief.status, brief.failure = "failed", {"cause": "transport", "message": error}
    return brief


def _arrangement(value: Any) -> list[int] | None:
    """Also as 3.0 or "3", after a trip through a data frame."""
    try:
        return msgspec.convert(value, list[int], strict=False)
    except msgspec.ValidationError:
        return None


def _upstream_manifest(path: Path, briefs: dict[str, Brief], reparse: bool) -> Manifest:
    name = _UPSTREAM_NAME.fullmatch(path.name)
    stem, runner = (name["stem"], name["runner"] or "") if name else (path.stem, "")
    old = _OLD_STEM.fullmatch(stem)
    domain, model = (old["domain"], old["model"]) if old else (stem, None)
    mode = next((brief.ablation_mode for brief in briefs.values() if brief.ablation_mode), None)
    manifest = Manifest(
        format_version=0,
        benchmark="coherence",
        benchmark_spec="coherence",
        tag=path.parent.name,
        runner=runner,
        wording="upstream",
        settings={"model": model},
        source=domain,
        metrics=(EXACT, KENDALL, SLOT, LENIENT) if reparse else (EXACT, KENDALL, SLOT),
        selected={key: groups_of(domain, len(brief.answer)) for key, brief in briefs.items()},
    )
    if mode not in ("text_only", "image_only"):
        return manifest
    tag = path.parent.name
    with suppress(OSError, ValueError, LookupError, TypeError):
        # An ablation's folder is named after its mode, so only its summary names the model.
        tag = safe_name(Path(json.loads(summary_path(path).read_bytes())["model_path"]).name)
    return replace(manifest, variant=f"ablation_{mode}", benchmark_options={"ablation": mode}, tag=tag, subfolder=None)


def summary_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + ".summary.json")
