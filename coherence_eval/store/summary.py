"""A run's figures for summary.json, and what would fix it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from coherence_eval.benchmarks.base import Benchmark, Metric, Row, split
from coherence_eval.files import Json
from coherence_eval.problems import one_line
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run
from coherence_eval.store.usage import Usage

_REMEDIES = {
    "transport": "run the same command again",
    "rate_limit": "run again, with --requests-per-minute or a lower --concurrency",
    "context_length": "give the model a longer context (--max-model-len), or use --max-pixels under a new --tag",
    "too_large": "use an endpoint with higher limits, or --max-pixels under a new --tag",
    "bad_picture": "fix the file or --images-root (`coherence-eval check` lists every fault), then run again",
    "rejected": "correct what the message names, then run again",
}
_COMMON_SHARE = 0.05


def summarize(run: Run, benchmark: Benchmark[Any] | None) -> Json:
    rows, phases = run.rows, [_phase(files) for files in zip(*(file.phases for file in run.files), strict=False)]
    order = run.column_order
    groupings = dict.fromkeys(name for row in rows for name in row.groups)
    # A model on the user's own machine costs nothing unless it was given prices.
    costs = [phase["cost"] for phase in phases if phase["cost"] is not None or capabilities(phase["model"]).billed]
    return {
        "label": run.label,
        "model": phases[0]["model"],
        "benchmark": run.manifest.benchmark,
        "variant": run.manifest.variant or None,
        "wording": run.wording,
        "complete": run.complete,
        "problems": problems(run),
        **_figures(rows, run.metrics),
        "statuses": run.statuses,
        **(benchmark.summarize(rows) if benchmark else {}),
        "input_tokens": sum(phase["input_tokens"] for phase in phases),
        "output_tokens": sum(phase["output_tokens"] for phase in phases),
        "cost": None if None in costs or not costs else sum(costs),
        "phases": phases,
        **{
            f"by_{grouping}": {name: _figures(part, run.metrics) for name, part in split(rows, grouping, order).items()}
            for grouping in groupings
        },
    }


def problems(run: Run) -> list[str]:
    """Each reason why the run is incomplete, with its remedy."""
    lines = []
    failures = [failure for file in run.files for phase in file.phases for failure in phase.failures]
    for cause, count in Counter(cause for cause, _ in failures).most_common():
        example = one_line(next(message for kind, message in failures if kind == cause), 300)
        lines.append(f"{count} failed ({cause}), such as: {example}. To fix: {_REMEDIES.get(cause, 'run again')}.")
    upstream_failures = sum(len(phase.failures) for file in run.files for phase in file.phases[:-1])
    if (missing := run.statuses.get("missing", 0) - upstream_failures) > 0:
        imported = capabilities(run.manifest.runner).imported
        remedy = "add their predictions, or pass --partial" if imported else _REMEDIES["transport"]
        lines.append(f"{missing} missing. To fix: {remedy}.")
    if invalid := sum(file.manifest.invalid_rows for file in run.files):
        lines.append(f"{invalid} invalid rows were left out. To fix: correct them (`coherence-eval check` lists them).")
    lines += [
        f"{file.path}:{file.damaged_lines[0]} is not a record ({len(file.damaged_lines)} such lines). "
        "To fix: resume the run."
        for file in run.files
        if file.damaged_lines
    ]
    return lines


def advice(summary: Json) -> list[str]:
    """What a user should know of a run, even a complete one."""
    lines = []
    for phase in summary["phases"]:
        judge = "judge-" if phase["phase"] == "judge" else ""
        if (truncated := phase["statuses"].get("truncated", 0)) > _COMMON_SHARE * summary["total"]:
            lines.append(
                f"{truncated} replies of {phase['model']} were cut off before an answer: "
                f"raise --{judge}max-tokens, under a new --{judge}tag."
            )
        if phase["replies_without_usage"] and phase["cost"] is not None:
            lines.append(f"{phase['replies_without_usage']} replies came without usage, so the true cost is higher.")
    if missed := summary.get("missed_by_official_parser"):
        lines.append(f"The official parser missed {missed} right answers that the lenient one reads.")
    return lines


def _figures(rows: Sequence[Row], metrics: Sequence[Metric]) -> Json:
    scores = {metric.name: metric.mean(rows) for metric in metrics}
    coverage = {
        m.name: 0 if scores[m.name] is None else sum(bool(m.values(row)) for row in rows) for m in metrics if m.optional
    }
    return {"total": len(rows), "scores": scores} | ({"coverage": coverage} if coverage else {})


def _phase(files: Sequence[ResultFile]) -> Json:
    manifest, usage = files[0].manifest, Usage.total(file.usage for file in files)
    costs = [file.usage.cost(file.manifest.prices) for file in files]
    return {
        "phase": manifest.phase,
        "model": manifest.settings["model"] or manifest.tag,
        "wording": manifest.wording,
        "statuses": dict(Counter(row.status for file in files for row in file.rows)),
        **msgspec.structs.asdict(usage),
        "cost": None if None in costs else sum(filter(None, costs)),
    }
