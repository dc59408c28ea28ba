"""Which of the verdicts that `errors --judge` stored are on the misses of given runs."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from coherence_eval.analysis.earlier_verdicts import analysis_folders
from coherence_eval.benchmarks.coherence.items import item_key
from coherence_eval.benchmarks.coherence.verdicts import Verdict
from coherence_eval.benchmarks.schema import converted
from coherence_eval.console import say
from coherence_eval.files import Json, digest
from coherence_eval.problems import UsageError, several
from coherence_eval.store.run import Run
from coherence_eval.upstream.error_files import CASES_SUFFIX, find_case_files, misses_of

Place = tuple[str, str]
"""An item's source and key."""


@dataclass(frozen=True)
class Verdicts:
    """On the misses of one run."""

    by_item: dict[Place, Verdict]
    labelled_by: str
    summary: Json
    """That of the analysis, or empty if it is lost."""
    outdated: int
    """The number of further verdicts, on replies that the run no longer has."""
    borrowed: bool
    """They were given on a copy of the run, which still exists."""

    @property
    def types(self) -> Counter[str]:
        return Counter(verdict.primary_error_type for verdict in self.by_item.values())


@dataclass
class _Cases:
    """One model's lines in a file of cases."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """By the hash of the miss."""
    sources: set[str] = field(default_factory=set)
    labelled_by: str = ""


def stored_verdicts(runs: Sequence[Run], named: Path | None) -> dict[str, Verdicts]:
    """By the run's label, and all by one judge: that of the newest analysis of these runs."""
    found = every_analysis(runs, named)
    chosen = {label: one for label, one in reversed(found) if one.labelled_by == found[0][1].labelled_by}
    for label, one in chosen.items():
        note_outdated(label, one, "figure")
    return chosen


def note_outdated(label: str, verdicts: Verdicts, output: str) -> None:
    if count := verdicts.outdated:
        say(f"Note: {label} has {several(count, 'verdict')} on earlier replies, which the {output} omits.")


def every_analysis(runs: Sequence[Run], named: Path | None) -> list[tuple[str, Verdicts]]:
    """Each with its run's label, the best fitting and newest first. `runs` are those of the full task."""
    files = _case_files(runs, named)
    misses = {run.label: _misses(run) for run in runs} if files else {}
    found: list[tuple[str, Verdicts]] = []
    for file in reversed(files):
        try:
            found += _matched(runs, misses, file)
        except UsageError as error:
            if named:
                raise
            say(f"Note: {error}.")
    # Another experiment's analysis may share a name and a few replies with a run, so one that fits wholly goes first.
    return sorted(found, key=lambda pair: (pair[1].outdated > 0, pair[1].borrowed))


def _case_files(runs: Sequence[Run], named: Path | None) -> list[Path]:
    """The newest last."""
    if named:
        return find_case_files(named)
    folders = analysis_folders(file.path.parent for run in runs for file in run.files)
    files = (file for folder in folders for file in sorted(folder.glob(f"*{CASES_SUFFIX}")))
    return sorted(files, key=os.path.getmtime)


def _matched(runs: Sequence[Run], misses: dict[str, dict[str, Place]], file: Path) -> Iterator[tuple[str, Verdicts]]:
    """Pair the file's models with runs by their replies, since folders get renamed and names get reused."""
    models, pairs = _read_cases(file), []
    shown = {os.path.realpath(one.path) for run in runs for one in run.files}
    for name, cases in models.items():
        # Two models often give the same wrong reply. Cases whose own results lie elsewhere fit only a copy of those.
        elsewhere = any(os.path.exists(path) and os.path.realpath(path) not in shown for path in cases.sources)
        for run in runs:
            share = len(cases.verdicts.keys() & misses[run.label]) / len(cases.verdicts)
            same_name = name == run.label or any(str(one.path) in cases.sources for one in run.files)
            if (share == 1 and (same_name or not elsewhere)) or (share and same_name and not elsewhere):
                pairs.append((-share, not same_name, name != run.manifest.tag, name, run.label, elsewhere))
    paired: dict[str, str] = {}
    for *_, name, label, elsewhere in sorted(pairs):
        if name not in paired and label not in paired.values():
            paired[name], cases = label, models[name]
            by_item = {misses[label][miss]: one for miss, one in cases.verdicts.items() if miss in misses[label]}
            outdated = len(cases.verdicts) - len(by_item)
            yield label, Verdicts(by_item, cases.labelled_by, _summary(file), outdated, elsewhere)


def _misses(run: Run) -> dict[str, Place]:
    """By their hashes."""
    records = (((file.manifest.source, key), file.record(key) or {}) for file in run.files for key in misses_of(file))
    return {_miss_hash(place, one.get("answer"), one.get("raw_output")): place for place, one in records}


def _miss_hash(place: Place, answer: object, reply: object) -> str:
    return digest(*place, converted(answer, list[int]), reply)


def _read_cases(file: Path) -> dict[str, _Cases]:
    models: dict[str, _Cases] = defaultdict(_Cases)
    # The published harness names its judge only in the summary.
    judge = f"model-labelled by {_summary(file).get('vllm_model_path') or 'an unnamed judge'}"
    with file.open("rb") as lines:
        try:
            for case in (json.loads(line) for line in lines if line.strip()):
                cases = models[str(case["model_name"])]
                miss = _miss_hash((case["subset"], item_key(case)), case["answer"], case["model_raw_output"])
                reason, others = case.get("judge_error_reason") or "", case.get("secondary_error_types") or ()
                cases.verdicts[miss] = Verdict(str(reason), str(case["primary_error_type"]), list(map(str, others)))
                cases.sources.add(str(case.get("source_result_file", "")))
                cases.labelled_by = str(case.get("labelled_by", judge))
        except (ValueError, LookupError, TypeError) as error:
            raise UsageError(
                f"{file} is not an error analysis ({error!r}): run `coherence-eval errors` again"
            ) from None
    return models


def _summary(cases: Path) -> Json:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(cases.with_suffix(".summary.json").read_bytes()))
    return {}
