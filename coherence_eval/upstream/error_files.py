"""The error analysis in the published harness's files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.benchmarks.base import UNSEEN, Row
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from coherence_eval.files import Json, absolute, json_line, write_atomically, write_json
from coherence_eval.problems import UsageError, one_line
from coherence_eval.store.protocol import OFFICIAL
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run
from coherence_eval.store.summary import problems, stop_notes, summarize

ANALYSIS_SUFFIX = "_error_analysis"
CASES_SUFFIX = "_analysis.jsonl"
_FAILURES_SHOWN = 20


@dataclass(frozen=True)
class Judged:
    """One result file, and the verdicts on its misses."""

    run: Run
    answers: ResultFile
    verdicts: ResultFile


@dataclass(frozen=True)
class Analysis:
    judged: list[Judged]
    stopped: str | None
    """Why it ended early, if it did."""
    reasks: int
    most_cases: int | None
    most_pictures: int | None
    sample: int | None = None
    """The size that was asked for."""


def default_folder(results: Path) -> Path:
    results = absolute(results)
    folder = results.parent if results.is_file() else results
    return folder.with_name(folder.name + ANALYSIS_SUFFIX)


def misses_of(file: ResultFile, most_pictures: int | None = None) -> list[str]:
    misses = (row for row in file.rows if row.status not in UNSEEN and not row.scores.get("exact"))
    return [row.key for row in misses if not most_pictures or len(row.answer) <= most_pictures]


@dataclass(frozen=True)
class ErrorFiles:
    cases: Path
    summary: Path

    @classmethod
    def within(cls, folder: Path, results: Path) -> "ErrorFiles":
        name = default_folder(results).name.removesuffix(ANALYSIS_SUFFIX)
        return cls(folder / f"{name}{CASES_SUFFIX}", folder / f"{name}_analysis.summary.json")


def find_case_files(named: Path) -> list[Path]:
    """The newest last."""
    files = [named] if named.is_file() else list(named.glob(f"*{CASES_SUFFIX}"))
    if not files:
        raise UsageError(f"no *{CASES_SUFFIX} in {named}: name the folder that `errors --judge` wrote")
    return sorted(files, key=lambda file: file.stat().st_mtime)


def write_error_files(analysis: Analysis, results: Path, files: ErrorFiles, policy: str = "skip") -> Json:
    """`policy` is the published harness's name for what an unreadable verdict does."""
    judged = analysis.judged
    cases = [case for one in judged for case in _cases(one)]
    write_atomically(files.cases, map(json_line, cases))
    judging = Run("judge", [one.verdicts for one in judged])
    misses, spent = sum(len(misses_of(one.answers)) for one in judged), summarize(judging, None)
    unreadable = [(one, row) for one in judged for row in one.verdicts.rows if row.status not in ("ok", *UNSEEN)]
    summary: Json = {
        "labelled_by": f"model-labelled by {spent['model']}",
        "protocol": spent["protocol"],
        "departures": list(dict.fromkeys([*_departures_of_answers(judged), *spent["departures"]])),
        "all_misses": misses,
        "wrong_case_total_count": len(judging.rows),
        "total_reviewed": len(cases),
        "parse_failures_skipped": len(unreadable),
        "coverage": len(cases) / misses if misses else None,
        "left_out_unseen": sum(row.status in UNSEEN for one in judged for row in one.answers.rows),
        "complete": judging.complete,
        "problems": problems(judging),
        **({"early_stops": stops} if (stops := stop_notes([one.run for one in judged])) else {}),
        **({"sample": _sample_fields(analysis)} if analysis.sample else {}),
        "by_primary_error_type": _tally(cases),
        "by_secondary_error_type": {t: sum(t in case["secondary_error_types"] for case in cases) for t in ERROR_TYPES},
        "by_model": {
            label: _tally([case for case in cases if case["model_name"] == label])
            for label in dict.fromkeys(one.run.label for one in judged)
        },
        "error_types": list(ERROR_TYPES),
        **{name: spent[name] for name in ("input_tokens", "output_tokens", "cost", "old_rules") if name in spent},
        "result_dir": str(results),
        "vllm_model_path": spent["model"].partition(":")[2],
        "matched_result_files": [
            {"model": one.run.label, "subset": one.answers.manifest.source, "path": str(one.answers.path)}
            for one in judged
        ],
        "matched_result_file_count": len(judged),
        "max_candidate_images": analysis.most_pictures,
        "max_cases": analysis.most_cases,
        "max_parse_retries": analysis.reasks,
        "parse_retries_used_total": sum(_reasks_that_helped(one.verdicts) for one in judged),
        "parse_error_policy": policy,
        "parse_failures_examples": [_failure(one.verdicts, row) for one, row in unreadable[:_FAILURES_SHOWN]],
        "output_jsonl": str(files.cases),
        "output_summary": str(files.summary),
        "grouped_by_primary_error_type_output": _write_by_type(
            cases, files.cases.parent / "collected_samples_by_primary_type"
        ),
    }
    write_json(files.summary, summary)
    return summary


def _sample_fields(analysis: Analysis) -> Json:
    models: dict[str, Counter[str]] = defaultdict(Counter)
    for one in analysis.judged:
        models[one.run.label].update(sampled=len(one.verdicts.rows), misses=len(misses_of(one.answers)))
    size = sum(counts["sampled"] for counts in models.values())
    return {"requested": analysis.sample, "size": size, "by_model": {name: dict(one) for name, one in models.items()}}


def _departures_of_answers(judged: Sequence[Judged]) -> Iterator[str]:
    protocols = (one.run.protocol for one in judged if one.verdicts.manifest.official)
    return (flag for protocol in protocols if protocol.name == OFFICIAL for flag in protocol.departures)


def _reasks_that_helped(verdicts: ResultFile) -> int:
    """The published harness does not count those that ended without a verdict."""
    records = (verdicts.record(row.key) or {} for row in verdicts.rows if row.status == "ok")
    return sum(record["model_input"]["prediction_attempts"] - 1 for record in records)


def _failure(verdicts: ResultFile, row: Row) -> Json:
    reply = one_line((verdicts.record(row.key) or {}).get("raw_output", ""), 200)
    return {"subset": row.source, "case_id": row.key, "error": f"no readable verdict ({row.status}): {reply}"}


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


def _write_by_type(cases: Sequence[Json], folder: Path) -> Json:
    groups = {label: [case for case in cases if case["primary_error_type"] == label] for label in ERROR_TYPES}
    files = {label: folder / f"{re.sub('[^a-z]+', '_', label.lower())}.jsonl" for label in ERROR_TYPES}
    for label, group in groups.items():
        write_atomically(files[label], map(json_line, group))
    for outdated in folder.glob("combined_primary_grouped_*.jsonl"):
        outdated.unlink()
    combined = folder / f"combined_primary_grouped_{len(cases)}.jsonl"
    write_atomically(combined, (json_line(case) for group in groups.values() for case in group))
    summary = {
        "output_dir": str(folder),
        "total_records": len(cases),
        "by_primary_error_type": _tally(cases),
        "files": {label: str(path) for label, path in (files | {"combined": combined}).items()},
        "combined_file": str(combined),
    }
    write_json(folder / "summary.json", summary)
    return summary | {"summary_file": str(folder / "summary.json")}
