"""MIR: multiple-choice questions whose text and pictures are interleaved."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from types import MappingProxyType
from typing import Any, Literal

from pydantic import TypeAdapter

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
    Slot,
    Source,
    last_text,
)
from coherence_eval.benchmarks.choices import chosen_option, judged_option
from coherence_eval.benchmarks.mir_rows import Question, content_key, parse_item
from coherence_eval.benchmarks.official import mir as authors
from coherence_eval.benchmarks.options import OfficialOption, PromptOption, RubricOption, departing, option
from coherence_eval.benchmarks.replies import last
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking, passed_on
from coherence_eval.files import Json
from coherence_eval.messages import Part, Reply, Request, Text

EASY_SHARE = 0.7
_OPTION_AND_REASON = re.compile(
    r"(?i)your option[*_ ]{0,9}[:：][*_\s]{0,9}+(.{1,300}?)[*_\s]{0,9}+reason[*_ ]{0,9}[:：]"
)
_TERSE_OPTION = re.compile(r"\s*+(?:Your option|Option)[:\s]*+([A-Za-z])\W*+")
_MATCH = re.compile(r"""match[\s*_"']{0,9}+[:：]\W{0,9}+(yes|no|true|false)\b|\A\W{0,9}+(yes|no)\b""", re.IGNORECASE)


@dataclass(frozen=True)
class MirOptions(OfficialOption, RubricOption, PromptOption):
    protocol: Literal["direct"] | None = option(None, "For MIR, direct skips the five reasoning steps.")
    samples: int | None = option(
        None, "For MIR, sample this many replies per item, to divide the items into easy and hard ones."
    )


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
        self._rubric = Prompt("option_judge", options.judge_prompt, must_use=("response",))
        self._match_rubric = Prompt("mir_match")
        self._sampler: authors.Sampler | None = None
        if options.official:
            theirs = authors.Sampler(options.official)
            names = ("prompt", "protocol", "judge_prompt", *["samples"] * (options.samples != authors.SAMPLES))
            self.official = theirs.clone.official(theirs.answering, authors.JUDGING, departing(options, *names))
            self._sampler = None if options.prompt or options.protocol else theirs
        self._always_matches = bool(options.official and not options.judge_prompt)
        self.wording = (self._sampler or self._prompt).wording
        self.judge_wording = (self._match_rubric if self._always_matches else self._rubric).wording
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
        return parse_item(raw, source)

    def survey(self, items: Iterable[Item[Question]]) -> None:
        self.needs_judge = {item.key for item in items if item.gold is None}
        if self.needs_judge:
            self.metrics = self.judge_metrics

    def formerly_invalid(self, items: Iterable[Item[Question]]) -> set[str]:
        return {item.key for item in items if item.gold is None or item.content.has_spare_tag}

    def ask(self, item: Item[Question]) -> list[Call]:
        options = item.content.options
        if self._sampler:
            parts = self._sampler.parts(*item.content.as_written)
        else:
            parts = self._prompt.render({"question": item.content.parts}, options=_listed(options))
        request = Request.of(*parts, choices=tuple(options))
        if item.gold is None:
            return [Call(name, request) for name in self._calls]
        return [Call(name, request, lambda reply: _chosen(reply, options) is not None) for name in self._calls]

    def read(self, item: Item[Question], replies: Replies) -> Outcome:
        final = [replies.get(name, [Reply("")])[-1] for name in self._calls]
        chosen = [_chosen(reply, item.content.options) for reply in final]
        right = [item.gold and one == item.gold for one in chosen]
        return self._outcome(item, [passed_on(reply.text, self.rules) for reply in final], chosen, right)

    def judge(self, item: Item[Question], prediction: Any) -> list[Call]:
        """The judge either matches a response with the conclusion, or reads off its option without being told more."""
        content, calls = item.content, []
        question = " ".join(part.text if isinstance(part, Text) else "[picture]" for part in content.parts)
        for name, response in zip(self._calls, prediction["responses"], strict=True):
            values: Json = {"question": question, "options": _listed(content.options), "response": response}
            if self._is_matched(item):
                parts = self._match_rubric.render(**values, reference=_reference(item))
            else:
                parts = self._rubric.render(**values)
            calls.append(Call(name, Request.of(*parts), lambda reply: self._verdict(item, reply.text) is not None))
        return calls

    def grade(self, item: Item[Question], prediction: Any, verdicts: Replies) -> Outcome:
        said = [self._verdict(item, last_text(verdicts, name)) for name in self._calls]
        if self._is_matched(item):
            return self._outcome(item, prediction["responses"], prediction["options"], said)
        return self._outcome(item, prediction["responses"], said, [one and one == item.gold for one in said])

    def _is_matched(self, item: Item[Question]) -> bool:
        return self._always_matches or item.gold is None

    def _verdict(self, item: Item[Question], text: str) -> bool | str | None:
        return _judged_match(text) if self._is_matched(item) else judged_option(text, item.content.options)

    def _outcome(self, item: Item[Question], responses: list[str], chosen: list[Any], right: list[Any]) -> Outcome:
        """There are no scores where it is unknown whether a response is right."""
        accuracy = fmean(map(bool, right))
        scores = {"accuracy": accuracy} | ({"easy": float(accuracy >= EASY_SHARE)} if self.options.samples else {})
        fields = {"answer": item.gold or item.content.conclusion}
        return Outcome({"options": chosen, "responses": responses}, {} if None in right else scores, fields)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        several = "responses" in row and "response" not in row
        key, response = super().outside({"id": ""} | row | ({"response": ""} if several else {}), source)
        answer = TypeAdapter(tuple[str, ...]).validate_python(row["responses"]) if several else response
        return key or content_key(row), answer

    def show(self, item: Item[Question], prediction: Any) -> list[Part | Slot]:
        return [*item.content.parts, Text(_listed(item.content.options))]

    def summarize(self, rows: Sequence[Row]) -> Json:
        if not self.options.samples:
            return {}
        sampled = [row for row in rows if row.status not in UNSEEN and "easy" in row.scores]
        return {
            "easy_items": [row.key for row in sampled if row.scores["easy"]],
            "hard_items": [row.key for row in sampled if not row.scores["easy"]],
        }


def _chosen(reply: Reply, options: dict[str, str]) -> str | None:
    """In the authors' format the option comes first, and the reason after it may name others."""
    text = after_thinking(reply.text)
    found = _TERSE_OPTION.fullmatch(text) or ("<conclusion>" not in text and _OPTION_AND_REASON.search(text))
    said = found[1].strip() if found else ""
    return chosen_option(Reply(said.upper() if len(said) == 1 else said), options) or chosen_option(reply, options)


def _judged_match(verdict: str) -> bool | None:
    found = last(_MATCH.finditer(after_thinking(verdict).strip()))
    return (found[1] or found[2]).lower() in ("yes", "true") if found else None


def _reference(item: Item[Question]) -> str:
    conclusion = item.content.conclusion.strip()
    return f"{item.gold}. {item.content.options[item.gold]}" if conclusion == item.gold else conclusion


def _listed(options: dict[str, str]) -> str:
    return "\n".join(f"{label}. {text}" for label, text in options.items())
