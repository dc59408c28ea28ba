"""A run's figures for summary.json, and what would fix it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Metric, Row, split
from coherence_eval.benchmarks.rules import OLD_RULES
from coherence_eval.files import Json
from coherence_eval.problems import one_line, several
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run
from coherence_eval.store.usage import Usage

_REMEDIES = {
    "transport": "run the same command again",
    "rate_limit": "run again, with --requests-per-minute or a lower --{role}concurrency",
    "context_length": (
        "give the model a longer context (--{role}max-model-len), "
        "or use a lower --{role}max-tokens or --max-pixels under a new --{role}tag"
    ),
    "too_large": "use an endpoint or a device with higher limits, or --max-pixels under a new --tag",
    "bad_picture": "fix the file or --images-root (`coherence-eval check` lists every fault), then run again",
    "rejected": "correct the problem that the message names, then run again",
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
        "protocol": run.protocol.name,
        "departures": list(run.protocol.departures),
        "complete": run.complete,
        **({"model_labelled": True} if run.manifest.phase == "judge" else {}),
        **stop_fields(run),
        **({"decision": asdict(run.decision) | {"interval": list(run.decision.interval)}} if run.decision else {}),
        "problems": problems(run),
        **_figures(rows, run.metrics),
        "statuses": run.statuses,
        **(_official_figures(run, benchmark) if benchmark else {}),
        "input_tokens": sum(phase["input_tokens"] for phase in phases),
        "output_tokens": sum(phase["output_tokens"] for phase in phases),
        "cost": None if None in costs or not costs else sum(costs),
        "phases": phases,
        **({"warnings": run.warnings} if run.warnings else {}),
        **({"old_rules": run.old_rules} if run.old_rules else {}),
        **{
            f"by_{grouping}": {name: _figures(part, run.metrics) for name, part in split(rows, grouping, order).items()}
            for grouping in groupings
        },
    }


def stop_fields(*runs: Run) -> Json:
    return {"stopped_early": True} if any(run.stopped_early for run in runs) else {}


def stop_notes(runs: Sequence[Run]) -> list[str]:
    def note(run: Run) -> str:
        selected = run.decision.population if run.decision else sum(len(one.manifest.selected) for one in run.files)
        return (
            f"{run.label} stopped early, after {len(run.rows):,} of {selected:,} items. Its means cover only those, "
            "are biased by the stop, and are not official scores: to get official scores, run it without --against."
        )

    return list(dict.fromkeys(note(run) for run in runs if run.stopped_early))


def _official_figures(run: Run, benchmark: Benchmark[Any]) -> Json:
    """Other people's scripts read these without looking for a mark, so an early stop leaves them null."""
    figures = benchmark.summarize(run.rows)
    if not run.stopped_early:
        return figures
    return {name: value if isinstance(value, str) else None for name, value in figures.items()}


def problems(run: Run) -> list[str]:
    """Each reason why the run is incomplete, with its remedy."""
    lines = []
    failures = [
        (cause, "judge-" if phase.manifest.by_judge else "", message)
        for file in run.files
        for phase in file.phases
        for cause, message in phase.failures
    ]
    for (cause, role), count in Counter(failure[:2] for failure in failures).most_common():
        example = one_line(next(message for *kind, message in failures if kind == [cause, role]), 300)
        remedy = _REMEDIES.get(cause, "run again").format(role=role)
        lines.append(f"{count} failed ({cause}), such as: {example}. To fix: {remedy}.")
    upstream_failures = sum(len(phase.failures) for file in run.files for phase in file.phases[:-1])
    if held := sum(len({key for phase in file.phases for key in phase.held}) for file in run.files):
        lines.append(f"{held} in batches at the provider. To fix: collect them with the command that sent them.")
    if (missing := run.statuses.get("missing", 0) - upstream_failures - held) > 0:
        imported = capabilities(run.manifest.runner).imported
        remedy = "add their predictions, or pass --partial" if imported else _REMEDIES["transport"]
        lines.append(f"{missing} missing. To fix: {remedy}.")
    if invalid := sum(file.manifest.invalid_rows for file in run.files):
        lines.append(f"{invalid} invalid rows were left out. To fix: correct them (`coherence-eval check` lists them).")
    if unscored := sum(file.manifest.needs_judge for file in run.files):
        lines.append(
            f"{unscored} items are left out of the scores, since only a judge can score them. To fix: add --judge."
        )
    if run.judge_is_unreadable:
        lines.append(
            f"no verdict of the judge could be read; one reply was: {_unreadable_reply(run)}. To fix: try another "
            "judge, or a higher --judge-max-tokens or another --judge-prompt under a new --judge-tag."
        )
    lines += [
        f"{file.path}:{file.damaged_lines[0]} is not a record ({len(file.damaged_lines)} such lines). "
        "To fix: resume the run."
        for file in run.files
        if file.damaged_lines
    ]
    return lines


def _unreadable_reply(run: Run) -> str:
    file = next(file for file in run.files if file.unreadable)
    if not (attempts := (file.record(file.unreadable[0]) or {}).get("attempts")):
        return "(none is stored)"
    attempt = attempts[-1]
    ending = {"length": " (cut off)", "refusal": " (a refusal)"}.get(attempt["finish_reason"], "")
    return f'"{one_line(attempt["text"] or attempt["reasoning"] or "", 300)}"{ending}'


def old_rule_notes(label: str, rules: Sequence[str]) -> list[str]:
    return [f"{label} is on the old rule for {name.replace('_', ' ')}: {OLD_RULES[name]}." for name in rules]


def advice(summary: Json) -> list[str]:
    """What a user should know of a run, even a complete one."""
    lines = old_rule_notes(summary["label"], summary.get("old_rules", ()))
    lines += summary.get("warnings", {}).values()
    for phase in summary["phases"]:
        judge = "judge-" if phase["phase"] == "judge" else ""
        if (truncated := phase["statuses"].get("truncated", 0)) > _COMMON_SHARE * summary["total"]:
            lines.append(
                f"{truncated} replies of {phase['model']} were cut off before an answer: "
                f"raise --{judge}max-tokens, under a new --{judge}tag."
            )
        if unused := phase.get("not_applied"):
            lines.append(f"Not applied, since {phase['model']} does not take them: {', '.join(unused)}.")
        if phase["replies_without_usage"] and phase["cost"] is not None:
            lines.append(
                f"{phase['replies_without_usage']} replies came without token counts, so the true cost is higher."
            )
    if missed := summary.get("missed_by_official_parser"):
        lines.append(f"The official parser missed {missed} right answers that the lenient one reads.")
    if (unparsed := summary.get("unparsed")) and not summary.get("model_labelled"):
        lines.append(f"With --judge, a model reads the {several(unparsed, 'reply', 'replies')} that the parser cannot.")
    if unanswered := summary.get("items_without_answer"):
        lines.append(f"The data has no answers for {several(unanswered, 'item')}, so no score includes them.")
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
        **usage.as_json(),
        "cost": None if None in costs else sum(filter(None, costs)),
        **({"not_applied": list(manifest.not_applied)} if manifest.not_applied else {}),
    }
