"""MIR: multiple-choice questions whose text and pictures are interleaved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from string import ascii_uppercase
from types import MappingProxyType
from typing import Any, Literal

from pydantic import BaseModel

from coherence_eval.benchmarks.base import (
    UNSEEN,
    Benchmark,
    Call,
    Hub,
    Item,
    Metric,
    Outcome,
    Replies,
    Row,
    Source,
    last_text,
)
from coherence_eval.benchmarks.choices import chosen_option
from coherence_eval.benchmarks.interleaving import fill_tags
from coherence_eval.benchmarks.options import PromptOption, RubricOption, option
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.schema import Identifier, Words
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking, passed_on
from coherence_eval.files import Json, digest
from coherence_eval.messages import Part, Reply, Request, Text

EASY_SHARE = 0.7


class _Row(BaseModel):
    id: Identifier = ""
    images: list[str]
    question: str
    options: dict[str, Words] | list[Words]
    conclusion: Words
    category: Words = ""


@dataclass(frozen=True)
class Question:
    parts: list[Part]
    options: dict[str, str]


@dataclass(frozen=True)
class MirOptions(RubricOption, PromptOption):
    protocol: Literal["direct"] | None = option(None, "MIR: direct skips the five reasoning steps.")
    samples: int | None = option(None, "MIR: sample this many replies per item, to split the items into easy and hard.")


class Mir(Benchmark[Question]):
    name = "mir"
    hub = Hub("ShellyCoder/MIRBench")
    data_files = ("all_data_rel.json", "*.json", "*.jsonl")
    rules = MappingProxyType({THINKING: LATEST})
    options_type = MirOptions
    options: MirOptions

    def __init__(self, options: MirOptions) -> None:
        super().__init__(options)
        self._prompt = Prompt(f"mir_{options.protocol or 'steps'}", options.prompt, must_use=("question", "options"))
        self._rubric = Prompt("mir_judge", options.judge_prompt, must_use=("response",))
        self.wording, self.judge_wording = self._prompt.wording, self._rubric.wording
        self.variant = "-".join(
            filter(None, [options.protocol, f"samples_{options.samples}" if options.samples else ""])
        )
        self._calls = [f"sample-{number}" for number in range(options.samples)] if options.samples else ["answer"]
        self.metrics = (Metric("accuracy", "Accuracy", binary=not options.samples),)
        if options.samples:
            self.repeating_flag = "--samples"
            self.metrics += (Metric("easy", "Easy", binary=True),)
        self.judge_metrics = tuple(replace(metric, optional=True) for metric in self.metrics)

    def parse(self, raw: Json, source: Source) -> Item[Question]:
        row = _Row.model_validate(raw)
        options = _labelled(row.options)
        if (gold := chosen_option(Reply(row.conclusion), options)) is None:
            raise ValueError(f"the conclusion names none of the options {', '.join(options)}")
        parts, untagged = fill_tags(row.question, [source.picture(path) for path in row.images])
        groups = {"category": row.category} if row.category else {}
        return Item(
            row.id or _content_key(raw), Question([*untagged, *parts], options), groups, row.question[:100], gold
        )

    def ask(self, item: Item[Question]) -> list[Call]:
        options = item.content.options
        parts = self._prompt.render({"question": item.content.parts}, options=_listed(options))
        request = Request.of(*parts, choices=tuple(options))
        return [Call(name, request, lambda reply: chosen_option(reply, options) is not None) for name in self._calls]

    def read(self, item: Item[Question], replies: Replies) -> Outcome:
        final = [replies.get(name, [Reply("")])[-1] for name in self._calls]
        chosen = [chosen_option(reply, item.content.options) for reply in final]
        return self._outcome(item, [passed_on(reply.text, self.rules) for reply in final], chosen)

    def judge(self, item: Item[Question], prediction: Any) -> list[Call]:
        """The judge only reads off which option a response chose. It is not told the right one."""
        options, calls = item.content.options, []
        question = " ".join(part.text if isinstance(part, Text) else "[picture]" for part in item.content.parts)
        for name, response in zip(self._calls, prediction["responses"], strict=True):
            parts = self._rubric.render(question=question, options=_listed(options), response=response)
            calls.append(Call(name, Request.of(*parts), lambda reply: _judged_option(reply.text, options) is not None))
        return calls

    def grade(self, item: Item[Question], prediction: Any, verdicts: Replies) -> Outcome:
        chosen = [_judged_option(last_text(verdicts, name), item.content.options) for name in self._calls]
        outcome = self._outcome(item, prediction["responses"], chosen)
        return replace(outcome, scores={}) if None in chosen else outcome

    def _outcome(self, item: Item[Question], responses: list[str], chosen: list[str | None]) -> Outcome:
        accuracy = fmean(option == item.gold for option in chosen)
        scores = {"accuracy": accuracy} | ({"easy": float(accuracy >= EASY_SHARE)} if self.options.samples else {})
        return Outcome({"options": chosen, "responses": responses}, scores, {"answer": item.gold})

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        key, response = super().outside({"id": ""} | row, source)
        return key or _content_key(row), response

    def summarize(self, rows: Sequence[Row]) -> Json:
        if not self.options.samples:
            return {}
        sampled = [row for row in rows if row.status not in UNSEEN and "easy" in row.scores]
        return {
            "easy_items": [row.key for row in sampled if row.scores["easy"]],
            "hard_items": [row.key for row in sampled if not row.scores["easy"]],
        }


def _judged_option(verdict: str, options: dict[str, str]) -> str | None:
    chose_none = after_thinking(verdict).strip(" \n.*").lower().endswith("none")
    return "none" if chose_none else chosen_option(Reply(verdict), options)


def _labelled(options: dict[str, str] | list[str]) -> dict[str, str]:
    if isinstance(options, dict):
        return {label.strip().upper(): text for label, text in options.items()}
    if len(options) > len(ascii_uppercase):
        raise ValueError("more than 26 options")
    pairs = zip(ascii_uppercase, options, strict=False)
    return {label: re.sub(rf"^\s*\(?{label}[.:)]\s*", "", text) for label, text in pairs}


def _listed(options: dict[str, str]) -> str:
    return "\n".join(f"{label}. {text}" for label, text in options.items())


def _content_key(row: Json) -> str:
    if "question" not in row:
        raise ValueError("no id, nor the question, images and options to stand in for it")
    return digest(row["question"], row.get("images"), row.get("options"))[:16]
