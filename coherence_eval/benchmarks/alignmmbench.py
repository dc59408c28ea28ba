"""AlignMMBench: Chinese questions on one picture, rated 1 to 10 by a judge that sees only text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from pydantic import BaseModel, Field

from coherence_eval.benchmarks.base import (
    OUTSIDE_VERDICT,
    Benchmark,
    Call,
    Hub,
    Item,
    Metric,
    Outcome,
    Replies,
    Row,
    Slot,
    Source,
    field_of,
    last_text,
    split,
    text_of,
)
from coherence_eval.benchmarks.leaderboards import paraphrase_ratings
from coherence_eval.benchmarks.official import alignmmbench as authors
from coherence_eval.benchmarks.options import OfficialOption, RubricOption, departing
from coherence_eval.benchmarks.replies import json_object, last, rating
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.schema import Identifier, Words, identifier
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking, passed_on
from coherence_eval.files import Json
from coherence_eval.messages import Message, Part, Picture, Request, Text
from coherence_eval.metrics import alignment_score
from coherence_eval.problems import UsageError

AVERAGE = Metric(
    "average", "Avg of tasks", percent=False, optional=True, parts=("rating",), balanced_by="task", bounds=(1, 10)
)
RATING = Metric("rating", "Row mean", percent=False, optional=True, bounds=(1, 10))


_OPENING = re.compile(r"""\{\s*+["']?rating\b""", re.IGNORECASE)
_RATING_LABEL = re.compile(r"""(?:rating|评分)["'*\s]{0,9}+[:：]""", re.IGNORECASE)
_REASON = re.compile(r"""(?:\breason|理由|原因)["'*\s]{0,9}+[:：]""", re.IGNORECASE)


class _Turn(BaseModel):
    user: Words
    assistant: Words


class Dialogue(BaseModel):
    question_id: Identifier = Field(min_length=1)
    image_path: str
    history: list[_Turn] = []
    prompt: Words
    ref_answer: Words
    task: str
    category: str


@dataclass(frozen=True)
class AlignOptions(OfficialOption, RubricOption):
    pass


class AlignMMBench(Benchmark[tuple[Dialogue, Picture]]):
    name = "alignmmbench"
    hub = Hub("THUDM/AlignMMBench")
    data_files = ("metadata.jsonl", "data/metadata.jsonl", "metadata*.jsonl")
    rules = MappingProxyType({THINKING: LATEST})
    options_type = AlignOptions
    judge_metrics = (AVERAGE, RATING)

    def __init__(self, options: RubricOption) -> None:
        super().__init__(options)
        self._rubric = Prompt("alignmmbench_judge", options.judge_prompt, must_use=("response",))
        self._their_rubric: authors.Rubric | None = None
        if clone := getattr(options, "official", None):
            theirs = authors.Rubric(clone)
            self.official = theirs.clone.official(
                judging=authors.JUDGING, departures=departing(options, "judge_prompt")
            )
            self._their_rubric = None if options.judge_prompt else theirs
        self.judge_wording = (self._their_rubric or self._rubric).wording
        self._read_verdict = authors.read_verdict if self.official else read_verdict

    def parse(self, raw: Json, source: Source) -> Item[tuple[Dialogue, Picture]]:
        row = Dialogue.model_validate(raw)
        groups, paraphrases = {"task": row.task, "category": row.category}, row.question_id.partition("-")[0]
        return Item(
            row.question_id, (row, source.picture(row.image_path)), groups, row.prompt[:100], cluster=paraphrases
        )

    def survey(self, items: Iterable[Item[tuple[Dialogue, Picture]]]) -> None:
        rubric = self._their_rubric
        if rubric and (unknown := {item.groups["task"] for item in items} - rubric.task_notes.keys()):
            raise UsageError(
                f"the authors' rubric has no task named {', '.join(sorted(unknown))}: "
                f"use its names ({', '.join(rubric.task_notes)}), or leave out --official"
            )

    def ask(self, item: Item[tuple[Dialogue, Picture]]) -> list[Call]:
        row, picture = item.content
        first, *rest = [*(text for turn in row.history for text in (turn.user, turn.assistant)), row.prompt]
        later = (Message("user" if index % 2 else "assistant", (Text(text),)) for index, text in enumerate(rest))
        return [Call("answer", Request((Message("user", (picture, Text(first))), *later)))]

    def read(self, item: Item[tuple[Dialogue, Picture]], replies: Replies) -> Outcome:
        response = passed_on(last_text(replies, "answer"), self.rules).strip()
        return Outcome(response, fields={"question_id": item.key, "predict": response})

    def as_written(self, prediction: Any, reply: str, is_outside: bool) -> Any:
        return reply

    def judge(self, item: Item[tuple[Dialogue, Picture]], prediction: Any) -> list[Call]:
        row = item.content[0]
        history = [turn.model_dump() for turn in row.history]
        parts: list[Part]
        if self._their_rubric:
            parts = [Text(self._their_rubric.text(history, row.prompt, row.task, row.ref_answer, prediction))]
        else:
            parts = self._rubric.render(
                history=history, question=row.prompt, task=row.task, reference=row.ref_answer, response=prediction
            )
        return [Call("rating", Request.of(*parts), lambda reply: self._read_verdict(reply.text)[0] is not None)]

    def grade(self, item: Item[tuple[Dialogue, Picture]], prediction: Any, verdicts: Replies) -> Outcome:
        read = authors.read_verdict if OUTSIDE_VERDICT in verdicts else self._read_verdict
        score, reason = read(last_text(verdicts, OUTSIDE_VERDICT) or last_text(verdicts, "rating"))
        fields = {"question_id": item.key, "predict": prediction, "Rating": score, "Reason": reason}
        return Outcome(prediction, {} if score is None else {RATING.name: score}, fields)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        answer = text_of(row, "predict") if self.outside_verdict(row) is None else None
        return identifier(field_of(row, "question_id")), answer

    def outside_verdict(self, row: Json) -> str | None:
        """Their scorer's results hold its reading of the reply, and not the answer."""
        if "predict" in row or "Rating" not in row:
            return None
        return f'"Rating": {identifier(row["Rating"])}, "Reason": {row.get("Reason")}'

    def show(self, item: Item[tuple[Dialogue, Picture]], prediction: Any) -> list[Part | Slot]:
        row, picture = item.content
        turns = (line for turn in row.history for line in (f"User: {turn.user}", f"Assistant: {turn.assistant}"))
        reference = f"Reference answer, for the judge only: {row.ref_answer}"
        return [picture, *map(Text, (*turns, f"User: {row.prompt}", reference))]

    def summarize(self, rows: Sequence[Row]) -> Json:
        paraphrases = paraphrase_ratings(rows)
        several = [ratings for ratings in paraphrases if len(ratings) > 1]
        return {
            "average": AVERAGE.mean(rows),
            "row_mean": RATING.mean(rows),
            "task_means": {task: RATING.mean(part) for task, part in split(rows, "task").items()},
            "category_means": {category: RATING.mean(part) for category, part in split(rows, "category").items()},
            "alignment_score": alignment_score(paraphrases),
            "alignment_score_without_singletons": alignment_score(several),
        }


def read_verdict(text: str) -> tuple[float | None, Any]:
    """The rating and its reason, which may speak of ratings too. The authors' judge leaves the reason unquoted."""
    if parsed := json_object(text, "rating"):
        return _rating(f"rating: {parsed['rating']}"), parsed.get("reason")
    final = after_thinking(text)
    final = final[opening.start() :] if (opening := last(_OPENING.finditer(final))) else final
    before, *after = _REASON.split(final, maxsplit=1)
    reason = after[0].rstrip("` \n").removesuffix("}" if opening else "").strip('*" \n') if after else None
    return _rating(before) if _RATING_LABEL.search(before) else _rating(text), reason


def _rating(text: str) -> float | None:
    return rating(text, "rating|评分", 1, 10)
