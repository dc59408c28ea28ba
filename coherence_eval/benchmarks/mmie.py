"""MMIE: interleaved answers, rated 0 to 6 under the rubric of their category."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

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
)
from coherence_eval.benchmarks.interleaving import Block, WrittenBlock, blocks_of_answer, outside_blocks, parts_of
from coherence_eval.benchmarks.options import PromptOption, RubricOption, option
from coherence_eval.benchmarks.replies import rating
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.schema import Identifier, Words, identifier
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Request, Text

SCORE = Metric("score", "Score", optional=True)
TOP_RATING = 6
PUBLISHED_COUNTS = {"SA": 5005, "PBL": 11482, "MSR": 3616}
_CATEGORY_NAMES = {"situational": "SA", "project": "PBL", "multi": "MSR"}
_OFFICIAL_PICTURES, _OFFICIAL_QUESTION_PICTURES = 3, 4


class _Turn(BaseModel):
    speaker: str = Field(alias="from")
    content: list[WrittenBlock]


class _Row(BaseModel):
    """A row of the dataset, or of the official scorer's input."""

    id: Identifier = Field(min_length=1)
    category: Words = Field("", validation_alias=AliasChoices("catagory", "category"))
    field: Words = ""
    conversations: list[_Turn] = []
    question: list[WrittenBlock] = []
    gt_answer: list[WrittenBlock] = []

    def said_by(self, speaker: str) -> list[WrittenBlock]:
        return [block for turn in self.conversations if turn.speaker == speaker for block in turn.content]


@dataclass(frozen=True)
class Question:
    parts: list[Part]
    reference: str


@dataclass(frozen=True)
class MmieOptions(RubricOption, PromptOption):
    official_cut: bool = option(False, "MMIE: cut what the judge sees at three pictures, as the official scorer does.")


class Mmie(Benchmark[Question]):
    name = "mmie"
    hub = Hub("MMIE/MMIE")
    data_files = ("data.json", "*.json", "*.jsonl")
    rules = MappingProxyType({THINKING: LATEST})
    options_type = MmieOptions
    options: MmieOptions
    interleaved = True
    judge_metrics = (SCORE,)

    def __init__(self, options: MmieOptions) -> None:
        super().__init__(options)
        self._prompt = Prompt("interleaved_answer", options.prompt, must_use=("question",))
        self._rubric = Prompt("mmie_judge", options.judge_prompt, must_use=("answer",))
        self.wording, self.judge_wording = self._prompt.wording, self._rubric.wording
        self.judge_settings = {"official_cut": options.official_cut}

    def parse(self, raw: Json, source: Source) -> Item[Question]:
        row = _Row.model_validate(raw)
        parts: list[Part] = []
        for block in row.said_by("human") or row.question:
            parts += [Text(block.text)] if block.text.strip() else []
            parts += [source.picture(block.image)] if block.image else []
        if not parts:
            raise ValueError("no question: neither a human turn in conversations nor a question field")
        reference = next((block.text for block in row.said_by("gpt") or row.gt_answer if block.text), "")
        groups = {"category": _category(row)} | ({"field": row.field} if row.field else {})
        return Item(row.id, Question(parts, reference), groups, Request.of(*parts).text[:100])

    def ask(self, item: Item[Question]) -> list[Call]:
        parts = self._prompt.render({"question": item.content.parts}, illustrated=item.groups["category"] != "MSR")
        return [Call("answer", Request.of(*parts))]

    def read(self, item: Item[Question], replies: Replies) -> Outcome:
        return Outcome(blocks_of_answer(replies, self.rules), fields={"id": item.key})

    def judge(self, item: Item[Question], prediction: Any) -> list[Call]:
        question, category = item.content.parts, item.groups["category"]
        if self.options.official_cut:
            shown = sum(isinstance(part, Picture) for part in question)
            if shown > _OFFICIAL_QUESTION_PICTURES:
                return []
            prediction = official_cut(prediction, _OFFICIAL_PICTURES - shown)
        question, answer = _numbered(question, parts_of(prediction))
        reference = item.content.reference if category == "MSR" else ""
        parts = self._rubric.render({"question": question, "answer": answer}, category=category, reference=reference)
        return [Call("score", Request.of(*parts), lambda reply: read_score(reply.text) is not None)]

    def grade(self, item: Item[Question], prediction: Any, verdicts: Replies) -> Outcome:
        feedback = last_text(verdicts, "score")
        score = read_score(feedback)
        scores = {} if score is None else {SCORE.name: score / TOP_RATING}
        return Outcome(prediction, scores, {"id": item.key, "rating": score, "gpt_feedback": feedback})

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        answer = field_of(row, "answer")
        return identifier(field_of(row, "id")), answer if isinstance(answer, str) else outside_blocks(answer, source)

    def summarize(self, rows: Sequence[Row]) -> Json:
        def percentages(grouping: str) -> dict[str, float]:
            means = {name: SCORE.mean(part) for name, part in split(rows, grouping).items()}
            return {name: 100 * mean for name, mean in means.items() if mean is not None}

        categories, mean = percentages("category"), SCORE.mean(rows)
        return {
            "category_percent": categories,
            "field_percent": percentages("field"),
            "item_mean_percent": None if mean is None else 100 * mean,
            "weighted_average": weighted_average(categories),
        }


def weighted_average(categories: dict[str, float]) -> float | None:
    """The leaderboard's AVG: each category weighs as in the whole dataset, however many of its items were judged."""
    if categories.keys() != PUBLISHED_COUNTS.keys():
        return None
    return sum(categories[name] * count for name, count in PUBLISHED_COUNTS.items()) / sum(PUBLISHED_COUNTS.values())


def read_score(feedback: str) -> int | None:
    headed = rating(feedback, r"#\s?score", 0, TOP_RATING)
    score = (
        headed if re.search(r"(?i)#\s?score", after_thinking(feedback)) else rating(feedback, "score", 0, TOP_RATING)
    )
    return None if score is None else round(score)


def official_cut(blocks: list[Block], room: int) -> list[Block]:
    if room <= 0:
        return [{"text": block["text"], "image": None} for block in blocks[:1]]
    illustrated = [index for index, block in enumerate(blocks) if block["image"]]
    return blocks[: illustrated[room - 1] + 1] if len(illustrated) >= room else blocks


def _category(row: _Row) -> str:
    label = row.category.strip()
    named = [code for word, code in _CATEGORY_NAMES.items() if label.lower().startswith(word) or label.upper() == code]
    for code in [*named, *(code for code in PUBLISHED_COUNTS if code in row.id)]:
        return code
    raise ValueError("neither the category nor the id says SA, PBL or MSR")


def _numbered(*runs: list[Part]) -> list[list[Part]]:
    """With a label before each picture, counting on from one run to the next."""
    count, numbered = 0, []
    for run in runs:
        parts: list[Part] = []
        for part in run:
            if isinstance(part, Picture):
                parts.append(Text(f"Image-{count}:"))
                count += 1
            parts.append(part)
        numbered.append(parts)
    return numbered
