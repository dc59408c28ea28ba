"""MMIE: interleaved answers, rated 0 to 6 under the rubric of their category."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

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
from coherence_eval.benchmarks.interleaving import (
    Block,
    InterleavingOptions,
    answer_call,
    blocks_of_answer,
    outside_blocks,
    parts_of,
)
from coherence_eval.benchmarks.leaderboards import weighted_average
from coherence_eval.benchmarks.mmie_rows import Question, as_scorer_input, is_result, parse_item
from coherence_eval.benchmarks.official import mmie as authors
from coherence_eval.benchmarks.options import OfficialOption, RubricOption, departing, option
from coherence_eval.benchmarks.replies import rating
from coherence_eval.benchmarks.rules import LATEST, TASK_SENTENCE, THINKING
from coherence_eval.benchmarks.schema import identifier
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Request, Text

SCORE = Metric("score", "Score", optional=True)
TOP_RATING = 6
_OFFICIAL_PICTURES, _OFFICIAL_QUESTION_PICTURES = 3, 4
_HEADING = re.compile(r"#\s?score", re.IGNORECASE)
_BEGINS_WITH_NUMBER = re.compile(r"\W*+\d")
_TASKS = {
    "SA": "Below is the beginning of an illustrated story. Your task is to continue the story.",
    "PBL": "Below are a goal and perhaps the first steps towards it. Your task is to give the next steps.",
    "MSR": "Below is a problem. Your task is to solve the problem.",
}


@dataclass(frozen=True)
class MmieOptions(OfficialOption, RubricOption, InterleavingOptions):
    official_cut: bool | None = option(
        None, "For MMIE, truncate the judge's input at three pictures, as --official does."
    )


class Mmie(Benchmark[Question]):
    name = "mmie"
    hub = Hub("MMIE/MMIE")
    data_files = ("data.json", "*.json", "*.jsonl")
    rules: Mapping[str, int] = MappingProxyType({THINKING: LATEST})
    options_type = MmieOptions
    options: MmieOptions
    interleaved = True
    searches_for_pictures = True
    judge_metrics = (SCORE,)

    def __init__(self, options: MmieOptions) -> None:
        super().__init__(options)
        self._prompt = Prompt(options.template, options.prompt, must_use=("question",))
        self._rubric = Prompt("mmie_judge", options.judge_prompt, must_use=("answer",))
        self._their_rubric: authors.Rubric | None = None
        self._cuts = bool(options.official if options.official_cut is None else options.official_cut)
        if options.official:
            theirs = authors.Rubric(options.official)
            departures = departing(options, "judge_prompt") | ({} if self._cuts else {"official_cut": False})
            self.official = theirs.clone.official(judging=authors.JUDGING, departures=departures)
            self._their_rubric = None if options.judge_prompt else theirs
        self.wording, self.judge_wording = self._prompt.wording, (self._their_rubric or self._rubric).wording
        self.judge_settings = {"official_cut": self._cuts}
        if not options.prompt:
            self.rules = {**self.rules, TASK_SENTENCE: LATEST}

    def parse(self, raw: Json, source: Source) -> Item[Question]:
        return parse_item(raw, source)

    def ask(self, item: Item[Question]) -> list[Call]:
        category = item.groups["category"]
        task = [_TASKS[category]] if self.rules.get(TASK_SENTENCE) == LATEST else []
        parts = self._prompt.render({"question": item.content.parts}, illustrated=category != "MSR")
        return [answer_call([*task, *parts])]

    def read(self, item: Item[Question], replies: Replies) -> Outcome:
        return Outcome(blocks_of_answer(replies, self.rules), fields={"id": item.key})

    def as_written(self, prediction: Any, reply: str, is_outside: bool) -> Any:
        is_illustrated = not is_outside and any(block["image"] or "description" in block for block in prediction)
        return prediction if is_illustrated else [{"text": reply, "image": None, "keeps_line": True}]

    def judge(self, item: Item[Question], prediction: Any) -> list[Call]:
        if self._cuts:
            shown = sum(isinstance(part, Picture) for part in item.content.parts)
            if shown > _OFFICIAL_QUESTION_PICTURES:
                return []
            prediction = official_cut(prediction, _OFFICIAL_PICTURES - shown)
        request = Request.of(*self._judge_parts(item, prediction))
        return [Call("score", request, lambda reply: self._read_score(reply.text) is not None)]

    def grade(self, item: Item[Question], prediction: Any, verdicts: Replies) -> Outcome:
        feedback = last_text(verdicts, OUTSIDE_VERDICT) or last_text(verdicts, "score")
        score = self._read_score(feedback, theirs=OUTSIDE_VERDICT in verdicts)
        scores = {} if score is None else {SCORE.name: score / TOP_RATING}
        return Outcome(prediction, scores, {"id": item.key, "rating": score, "gpt_feedback": feedback})

    def _judge_parts(self, item: Item[Question], prediction: list[Block]) -> list[Part]:
        content, category = item.content, item.groups["category"]
        if self._their_rubric:
            # Their code picks the rubric by the id, whatever the category says.
            chooser = item.key if any(code in item.key for code in authors.CATEGORIES) else category
            blocks = list(map(_as_shown, prediction))
            return self._their_rubric.parts(chooser, content.blocks, blocks, next(iter(content.reference), None))
        question, answer = _numbered(content.parts, parts_of(prediction))
        reference = next(filter(None, content.reference), "") if category == "MSR" else ""
        return self._rubric.render({"question": question, "answer": answer}, category=category, reference=reference)

    def _read_score(self, feedback: str, theirs: bool = False) -> int | None:
        return authors.read_score(feedback, TOP_RATING) if theirs or self.official else read_score(feedback)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        key, answer = identifier(field_of(row, "id")), field_of(as_scorer_input(row, source), "answer")
        if isinstance(answer, str):
            return key, answer
        pairs = zip(outside_blocks(answer, source), answer, strict=True)
        return key, [{**block, "keeps_line": True} if one.get("text") == "" else block for block, one in pairs]

    def outside_verdict(self, row: Json) -> str | None:
        return text_of(row, "gpt_feedback") if is_result(row) and "gpt_feedback" in row else None

    def show(self, item: Item[Question], prediction: Any) -> list[Part | Slot]:
        return [*item.content.parts]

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


def read_score(feedback: str) -> int | None:
    """Under a heading, only what follows it counts: the feedback above may speak of scores too."""
    score, sections = rating(feedback, r"#\s?score", 0, TOP_RATING), _HEADING.split(after_thinking(feedback))
    if score is None and not (len(sections) > 1 and _BEGINS_WITH_NUMBER.match(sections[-1])):
        score = rating(sections[-1], "score", 0, TOP_RATING)
    return None if score is None else round(score)


def official_cut(blocks: list[Block], room: int) -> list[Block]:
    if room <= 0:
        return [block | {"image": None} for block in blocks[:1]]
    illustrated = [index for index, block in enumerate(blocks) if block["image"]]
    return blocks[: illustrated[room - 1] + 1] if len(illustrated) >= room else blocks


def _as_shown(block: Block) -> authors.Shown:
    has_text = block["text"] or "keeps_line" in block
    return block["text"] if has_text else None, Picture(block["image"]) if block["image"] else None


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
