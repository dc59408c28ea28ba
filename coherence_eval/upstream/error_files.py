"""The error analysis in the published harness's files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from coherence_eval.files import Json, absolute, json_line, write_atomically, write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run
from coherence_eval.store.summary import problems, summarize

ANALYSIS_SUFFIX = "_error_analysis"
CASES_SUFFIX = "_analysis.jsonl"


@dataclass(frozen=True)
class Judged:
    """One result file, and the verdicts on its misses."""

    run: Run
    answers: ResultFile
    verdicts: ResultFile


def default_folder(results: Path) -> Path:
    results = absolute(results)
    folder = results.parent if results.is_file() else results
    return folder.with_name(folder.name + ANALYSIS_SUFFIX)


def misses_of(file: ResultFile) -> list[str]:
    return [row.key for row in file.rows if row.status not in UNSEEN and not row.scores.get("exact")]


@dataclass(frozen=True)
class ErrorFiles:
    cases: Path
    summary: Path

    @classmethod
    def within(cls, folder: Path, results: Path) -> "ErrorFiles":
        name = default_folder(results).name.removesuffix(ANALYSIS_SUFFIX)
        return cls(folder / f"{name}{CASES_SUFFIX}", folder / f"{name}_analysis.summary.json")


def find_case_files(runs: Sequence[Run], named: Path | None) -> list[Path]:
    """In the place that was named, or beside any folder that holds these runs; the newest last."""
    holders = {parent for run in runs for parent in run.files[0].path.parents if parent.name}
    folders = [named] if named else list(map(default_folder, holders))
    files = [named] if named and named.is_file() else [f for folder in folders for f in folder.glob(f"*{CASES_SUFFIX}")]
    if named and not files:
        raise UsageError(f"no *{CASES_SUFFIX} in {named}: name the folder that `errors --judge` wrote")
    return sorted(files, key=lambda file: file.stat().st_mtime)


def write_error_files(judged: Sequence[Judged], files: ErrorFiles) -> Json:
    cases = [case for one in judged for case in _cases(one)]
    write_atomically(files.cases, map(json_line, cases))
    judging = Run("judge", [one.verdicts for one in judged])
    wrong, spent = sum(len(misses_of(one.answers)) for one in judged), summarize(judging, None)
    summary = {
        "labelled_by": f"model-labelled by {spent['model']}",
        "wrong_case_total_count": wrong,
        "total_reviewed": len(cases),
        "parse_failures_skipped": sum(row.status not in ("ok", *UNSEEN) for row in judging.rows),
        "coverage": len(cases) / wrong if wrong else None,
        "left_out_unseen": sum(row.status in UNSEEN for one in judged for row in one.answers.rows),
        "complete": judging.complete,
        "problems": problems(judging),
        "by_primary_error_type": _tally(cases),
        "by_secondary_error_type": {t: sum(t in case["secondary_error_types"] for case in cases) for t in ERROR_TYPES},
        "by_model": {
            label: _tally([case for case in cases if case["model_name"] == label])
            for label in dict.fromkeys(one.run.label for one in judged)
        },
        "error_types": list(ERROR_TYPES),
        **{name: spent[name] for name in ("input_tokens", "output_tokens", "cost")},
    }
    write_json(files.summary, summary)
    _write_by_type(cases, files.cases.parent / "collected_samples_by_primary_type")
    return summary


def _tally(cases: Sequence[Json]) -> dict[str, int]:
    counts = Counter(case["primary_error_type"] for case in cases)
    return {label: counts[label] for label in ERROR_TYPES}


def _cases(judged: Judged) -> Iterator[Json]:
    for row in (row for row in judged.verdicts.rows if row.status == "ok"):
        record, judgment = judged.answers.record(row.key) or {}, judged.verdicts.record(row.key) or {}
        verdict, asked = judgment["prediction"], record.get("raw_input") or {}
        labels = {name: verdict[name] for name in ("primary_error_type", "secondary_error_types")}
        yield {
            "model_name": judged.run.label,
            "subset": row.source,
            "candidate_image_count": len(judgment["raw_input"]["images"]),
            "source_result_file": str(judged.answers.path),
            **{
                name: record.get(name)
                for name in ("dataset_type", "data_id", "url_id", "title", "answer", "prediction")
            },
            "model_raw_output": record.get("raw_output"),
            "judge_error_reason": verdict["error_reason"],
            **labels,
            "judge_raw_output": judgment["raw_output"],
            "model_raw_input": asked,
            "model_prediction": record.get("prediction"),
            "original_input_text_with_placeholders": asked.get("prompt"),
            "original_input_image_list": asked.get("images"),
            "error_type_classification": labels,
            "judge_output_parsed": verdict,
            "judge_model_output": judgment["raw_output"],
            "labelled_by": f"model-labelled by {judged.verdicts.manifest.settings['model']}",
        }


def _write_by_type(cases: Sequence[Json], folder: Path) -> None:
    groups = {label: [case for case in cases if case["primary_error_type"] == label] for label in ERROR_TYPES}
    files = {label: folder / f"{re.sub('[^a-z]+', '_', label.lower())}.jsonl" for label in ERROR_TYPES}
    for label, group in groups.items():
        write_atomically(files[label], map(json_line, group))
    for outdated in folder.glob("combined_primary_grouped_*.jsonl"):
        outdated.unlink()
    combined = folder / f"combined_primary_grouped_{len(cases)}.jsonl"
    write_atomically(combined, (json_line(case) for group in groups.values() for case in group))
    summary = {
        "total_records": len(cases),
        "by_primary_error_type": _tally(cases),
        "files": files | {"combined": combined},
    }
    write_json(folder / "summary.json", summary)
