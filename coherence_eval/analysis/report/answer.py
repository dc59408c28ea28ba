"""All that the report shows of one run's answer to one item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coherence_eval.analysis.report.current_item import CurrentItem
from coherence_eval.analysis.report.outcomes import Grading, Outcome
from coherence_eval.analysis.report.rounds import Exchange, Round, Said, rounds_of, said_in
from coherence_eval.analysis.stored_verdicts import Verdicts
from coherence_eval.benchmarks.base import UNSEEN, Benchmark, Row, Slot
from coherence_eval.benchmarks.coherence.verdicts import Verdict
from coherence_eval.benchmarks.interleaving import parts_of, rebased
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Reply, Text
from coherence_eval.store.records import plain_scores, prompt_in
from coherence_eval.store.result_file import ResultFile

_WITHHELD = {"text_only": "The model was not shown the pictures.", "image_only": "The model was not shown the text."}
_OUTDATED = "This item has changed in the data since the run, so its stored prompt is shown, without pictures."
_REWRITTEN = "The run changed this record while the report was written. Write the report again to see it."


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    title: str
    shown: tuple[Part | Slot, ...]
    """The item, or without its data the stored prompt."""
    scores: dict[str, str]
    failure: str | None
    notes: list[str]
    rounds: list[Round]
    drawn: list[Part]
    judge: str
    judge_said: dict[str, Said]
    verdicts: dict[str, Verdict]
    """On a miss, by whoever labelled it."""


def answer_of(
    file: ResultFile,
    row: Row,
    benchmark: Benchmark[Any] | None,
    current: CurrentItem | None,
    grading: Grading,
    analyses: Sequence[Verdicts],
) -> Answer:
    (answered, final), manifest = _records(file, row), file.manifest
    notes = [note] if (note := _WITHHELD.get(manifest.benchmark_options.get("ablation", ""))) else []
    notes += [_REWRITTEN] * (row.status != "missing" and not final)
    if current and not current.fits(file.phases[0].manifest, answered):
        notes.append(_OUTDATED)
        current = None
    exchange = Exchange(manifest, answered, final, benchmark, current)
    rounds, is_judged = rounds_of(exchange, row.status not in UNSEEN), manifest.phase == "judge"
    verdicts: dict[str, Verdict] = {}
    for analysis in analyses:
        if verdict := analysis.by_item.get((row.source, row.key)):
            verdicts.setdefault(analysis.labelled_by, verdict)
    return Answer(
        outcome=grading.outcome(row, rounds, verdicts.get(analyses[0].labelled_by) if verdicts else None),
        title=current.item.title if current else str(answered.get("title") or ""),
        shown=current.shown if current else (Text(prompt_in(answered)),),
        scores=grading.scores(row),
        failure=_failure(file, row, exchange),
        notes=notes,
        rounds=rounds,
        drawn=_drawn(file, exchange),
        judge=f"model-labelled by {manifest.settings.get('model') or 'an unnamed judge'}" if is_judged else "",
        judge_said=_judge_said(final) if is_judged else {},
        verdicts=verdicts,
    )


def _records(file: ResultFile, row: Row) -> tuple[Json, Json]:
    """The first and the last phase's. Both are empty if a run has replaced either since the row was read."""
    final, first = file.record(row.key) or {}, file.phases[0]
    if "status" in final and (final["status"], plain_scores(final.get("scores") or {})) != (row.status, row.scores):
        return {}, {}
    if first is file:
        return final, final
    answered = first.record(row.key) or {}
    return (answered, final) if answered.get("prediction") == first.predictions.get(row.key) else ({}, {})


def _failure(file: ResultFile, row: Row, exchange: Exchange) -> str | None:
    if row.status == "failed" and exchange.final and "status" not in exchange.final:
        return str(file.dialect.reply(exchange.final))
    return (exchange.final.get("failure") or exchange.answered.get("failure") or {}).get("message")


def _drawn(file: ResultFile, exchange: Exchange) -> list[Part]:
    prediction = exchange.final.get("prediction")
    if not (prediction and exchange.benchmark and exchange.benchmark.interleaved):
        return []
    parts = parts_of(rebased(prediction, file.path.parent))
    return parts if any(isinstance(part, Picture) for part in parts) else []


def _judge_said(record: Json) -> dict[str, Said]:
    """A verdict from the authors' own scorer is stored only as it was read."""
    theirs = record.get("gpt_feedback") or record.get("Reason")
    return said_in(record) or ({"verdict": Said(Reply(str(theirs)), 1)} if theirs else {})
