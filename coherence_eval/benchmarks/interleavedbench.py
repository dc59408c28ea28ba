"""InterleavedBench: interleaved answers, rated 0 to 5 on five aspects without a reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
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
    Slot,
    Source,
    field_of,
    last_text,
)
from coherence_eval.benchmarks.interleaving import (
    IMAGE_TAG,
    InterleavingOptions,
    answer_call,
    blocks_of_answer,
    fill_tags,
    outside_blocks,
    parts_of,
)
from coherence_eval.benchmarks.options import RubricOption, option
from coherence_eval.benchmarks.replies import rating
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.schema import Identifier, Words, identifier
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Request, Text

# What an answer must hold for each aspect to score above 0.
ASPECTS: dict[str, set[type]] = {
    "text_quality": {Text},
    "perceptual_quality": {Picture},
    "image_coherence": {Picture},
    "text_image_coherence": {Text, Picture},
    "helpfulness": set(),
}
AVERAGE = Metric("average", "Avg", percent=False, optional=True, parts=tuple(ASPECTS), bounds=(0, 5))

# The names of the two picture-only tasks are not published, so this is a guess that --image-only-tasks replaces.
_IMAGE_ONLY_TASK = re.compile(r"edit|magic.?brush|concept|subject|custom.?diffusion", re.IGNORECASE)


class _Turn(BaseModel):
    speaker: str = Field(alias="from")
    value: Words


class _Row(BaseModel):
    id: Identifier = Field(min_length=1)
    task_name: str
    image: list[str] | None = None
    conversations: list[_Turn]

    def said_by(self, speaker: str) -> str:
        return next((turn.value for turn in self.conversations if turn.speaker == speaker), "")


@dataclass(frozen=True)
class InterleavedOptions(RubricOption, InterleavingOptions):
    image_only_tasks: tuple[str, ...] = option(
        (),
        "For InterleavedBench, the name of a task that edits or composes pictures. "
        "You can repeat this option. By default, these tasks are recognised by their names.",
    )


class InterleavedBench(Benchmark[list[Part]]):
    name = "interleavedbench"
    hub = Hub("mqliu/InterleavedBench", kind="model")
    data_files = ("interleaved_bench.json", "*.json", "*.jsonl")
    rules = MappingProxyType({THINKING: LATEST})
    options_type = InterleavedOptions
    options: InterleavedOptions
    interleaved = True
    judge_metrics = (
        AVERAGE,
        *(
            Metric(name, name.replace("_", " ").capitalize(), percent=False, optional=True, bounds=(0, 5))
            for name in ASPECTS
        ),
    )

    def __init__(self, options: InterleavedOptions) -> None:
        super().__init__(options)
        self._prompt = Prompt(options.template, options.prompt, must_use=("question",))
        self._rubric = Prompt("interleavedbench_judge", options.judge_prompt, must_use=("answer", "aspect"))
        self.wording, self.judge_wording = self._prompt.wording, self._rubric.wording

    def images_root(self, data_file: Path) -> Path:
        unpacked = data_file.parent / "zipped_images"
        return unpacked if unpacked.is_dir() else data_file.parent

    def parse(self, raw: Json, source: Source) -> Item[list[Part]]:
        row = _Row.model_validate(raw)
        if not (question := row.said_by("human").strip()):
            raise ValueError("no human turn in conversations")
        # The pictures that no tag of the question takes belong to the reference, and are dropped here.
        parts, _ = fill_tags(question.replace("<BEGIN>", "\n"), [source.picture(path) for path in row.image or ()])
        return Item(row.id, parts, {"task": row.task_name}, str(raw.get("goal") or question[:100]))

    def ask(self, item: Item[list[Part]]) -> list[Call]:
        return [answer_call(self._prompt.render({"question": item.content}, illustrated=True))]

    def read(self, item: Item[list[Part]], replies: Replies) -> Outcome:
        return Outcome(blocks_of_answer(replies, self.rules), fields={"id": item.key})

    def illustrator_inputs(self, item: Item[list[Part]]) -> list[Picture]:
        return Request.of(*item.content).pictures if self._is_image_only(item.groups["task"]) else []

    def judge(self, item: Item[list[Part]], prediction: Any) -> list[Call]:
        shown = {"question": item.content, "answer": parts_of(prediction)}
        return [
            Call(
                name, Request.of(*self._rubric.render(shown, aspect=name)), lambda reply: _score(reply.text) is not None
            )
            for name, present in self._aspects(item, prediction).items()
            if present
        ]

    def grade(self, item: Item[list[Part]], prediction: Any, verdicts: Replies) -> Outcome:
        aspects = self._aspects(item, prediction)
        scores = {name: _score(last_text(verdicts, name)) if present else 0.0 for name, present in aspects.items()}
        # Keeping the zeros of an item whose verdicts cannot be read would pull the means down.
        judged = not any(aspects.values()) or any(scores[name] is not None for name in aspects if aspects[name])
        return Outcome(prediction, {k: v for k, v in scores.items() if v is not None and judged}, {"id": item.key})

    def grading_basis(self, item: Item[list[Part]]) -> Any:
        return self._is_image_only(item.groups["task"])

    def _aspects(self, item: Item[list[Part]], prediction: Any) -> dict[str, bool]:
        """The aspects that apply to the item's task, and whether the answer has anything to rate for each."""
        held = {type(part) for part in parts_of(prediction)}
        skip_text = self._is_image_only(item.groups["task"])
        return {
            name: bool(held) and needs <= held for name, needs in ASPECTS.items() if not (skip_text and Text in needs)
        }

    def _is_image_only(self, task: str) -> bool:
        named = self.options.image_only_tasks
        return task in named if named else _IMAGE_ONLY_TASK.search(task) is not None

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        """MMIE's blocks under `answer`, or the dataset's own layout with the model's answer as the gpt turn."""
        key = identifier(field_of(row, "id"))
        if "answer" in row:
            return key, row["answer"] if isinstance(row["answer"], str) else outside_blocks(row["answer"], source)
        parsed = _Row.model_validate(row)
        drawn = (parsed.image or [])[len(IMAGE_TAG.findall(parsed.said_by("human"))) :]
        texts = IMAGE_TAG.split(parsed.said_by("gpt"))[::2]
        if len(drawn) != len(texts) - 1:
            raise ValueError(f"the answer has {len(texts) - 1} <image> tags, but {len(drawn)} pictures")
        blocks = [{"text": text.strip(), "image": image} for text, image in zip(texts, [*drawn, None], strict=True)]
        return key, outside_blocks(blocks, source)

    def show(self, item: Item[list[Part]], prediction: Any) -> list[Part | Slot]:
        return [*item.content]

    def summarize(self, rows: Sequence[Row]) -> Json:
        return {
            "average": AVERAGE.mean(rows),
            "aspect_means": {metric.name: metric.mean(rows) for metric in self.judge_metrics[1:]},
            "image_only_tasks": sorted(filter(self._is_image_only, {row.groups["task"] for row in rows})),
        }


def _score(verdict: str) -> float | None:
    return rating(verdict, "score", 0, 5)
