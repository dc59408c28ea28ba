"""AlignMMBench: Chinese questions on one picture, rated 1 to 10 by a judge that sees only text."""

from collections import defaultdict
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from pydantic import BaseModel, Field

from coherence_eval.benchmarks.base import (
    Benchmark,
    Call,
    Hub,
    Item,
    Metric,
    Outcome,
    Replies,
    Row,
    Source,
    field_of,
    last_text,
    split,
    text_of,
)
from coherence_eval.benchmarks.options import RubricOption
from coherence_eval.benchmarks.replies import json_object, rating
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.schema import Identifier, Words, identifier
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import passed_on
from coherence_eval.files import Json
from coherence_eval.messages import Message, Picture, Request, Text
from coherence_eval.metrics import alignment_score

AVERAGE = Metric("average", "Avg of tasks", percent=False, optional=True, parts=("rating",), balanced_by="task")
RATING = Metric("rating", "Row mean", percent=False, optional=True)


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


class AlignMMBench(Benchmark[tuple[Dialogue, Picture]]):
    name = "alignmmbench"
    hub = Hub("THUDM/AlignMMBench")
    data_files = ("metadata.jsonl", "data/metadata.jsonl", "metadata*.jsonl")
    rules = MappingProxyType({THINKING: LATEST})
    options_type = RubricOption
    judge_metrics = (AVERAGE, RATING)

    def __init__(self, options: RubricOption) -> None:
        super().__init__(options)
        self._rubric = Prompt("alignmmbench_judge", options.judge_prompt, must_use=("response",))
        self.judge_wording = self._rubric.wording

    def parse(self, raw: Json, source: Source) -> Item[tuple[Dialogue, Picture]]:
        row = Dialogue.model_validate(raw)
        groups, paraphrases = {"task": row.task, "category": row.category}, row.question_id.partition("-")[0]
        return Item(
            row.question_id, (row, source.picture(row.image_path)), groups, row.prompt[:100], cluster=paraphrases
        )

    def ask(self, item: Item[tuple[Dialogue, Picture]]) -> list[Call]:
        row, picture = item.content
        first, *rest = [*(text for turn in row.history for text in (turn.user, turn.assistant)), row.prompt]
        later = (Message("user" if index % 2 else "assistant", (Text(text),)) for index, text in enumerate(rest))
        return [Call("answer", Request((Message("user", (picture, Text(first))), *later)))]

    def read(self, item: Item[tuple[Dialogue, Picture]], replies: Replies) -> Outcome:
        response = passed_on(last_text(replies, "answer"), self.rules).strip()
        return Outcome(response, fields={"question_id": item.key, "predict": response})

    def judge(self, item: Item[tuple[Dialogue, Picture]], prediction: Any) -> list[Call]:
        row = item.content[0]
        history = [turn.model_dump() for turn in row.history]
        parts = self._rubric.render(
            history=history, question=row.prompt, task=row.task, reference=row.ref_answer, response=prediction
        )
        return [Call("rating", Request.of(*parts), lambda reply: read_rating(reply.text) is not None)]

    def grade(self, item: Item[tuple[Dialogue, Picture]], prediction: Any, verdicts: Replies) -> Outcome:
        verdict = last_text(verdicts, "rating")
        score, reason = read_rating(verdict), (json_object(verdict, "reason") or {}).get("reason")
        fields = {"question_id": item.key, "predict": prediction, "Rating": score, "Reason": reason}
        return Outcome(prediction, {} if score is None else {RATING.name: score}, fields)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        return identifier(field_of(row, "question_id")), text_of(row, "predict")

    def summarize(self, rows: Sequence[Row]) -> Json:
        paraphrases: dict[str, list[float]] = defaultdict(list)
        for row in rows:
            if RATING.name in row.scores:
                paraphrases[row.cluster or row.key].append(row.scores[RATING.name])
        several = [ratings for ratings in paraphrases.values() if len(ratings) > 1]
        return {
            "average": AVERAGE.mean(rows),
            "row_mean": RATING.mean(rows),
            "task_means": {task: RATING.mean(part) for task, part in split(rows, "task").items()},
            "category_means": {category: RATING.mean(part) for category, part in split(rows, "category").items()},
            "alignment_score": alignment_score(paraphrases.values()),
            "alignment_score_without_singletons": alignment_score(several),
        }


def read_rating(verdict: str) -> float | None:
    """From the JSON's own field where there is one, since its reason may speak of ratings too."""
    parsed = json_object(verdict, "rating")
    return rating(f"rating: {parsed['rating']}" if parsed else verdict, "rating|评分", 1, 10)
