"""What the multiple-choice benchmarks share: asking, reading, and having a judge read what the parser cannot."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, ClassVar

from coherence_eval.benchmarks.base import (
    CONSISTENCY,
    UNSEEN,
    Call,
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
from coherence_eval.benchmarks.choices import chosen_option, judged_option
from coherence_eval.benchmarks.markup import plain
from coherence_eval.benchmarks.multiple_choice import parsers, scores
from coherence_eval.benchmarks.multiple_choice.options import ChoiceOptions
from coherence_eval.benchmarks.multiple_choice.rows import REPLY_COLUMNS, key_of
from coherence_eval.benchmarks.multiple_choice.scores import ACCURACY, GUESS_CREDIT, LENIENT, ROW_ACCURACY, Choices
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.benchmarks.replies import marked_answer
from coherence_eval.benchmarks.table_benchmark import Note, TableBenchmark
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.benchmarks.thinking import after_thinking
from coherence_eval.files import Json, safe_name
from coherence_eval.messages import Part, Reply, Request
from coherence_eval.problems import UsageError

UNREAD = "unread"
"""In a prediction, {"unread": TEXT} stands in place of a letter. It is what a judge is shown."""
_NO_ANSWER = ("?",)
"""What a baseline says to an open question."""


class MultipleChoice(TableBenchmark[Questions]):
    id_columns: ClassVar[tuple[str, ...]] = ("id", "idx", "index")
    """Of several that a row has, the first counts."""
    balanced_by: ClassVar[str | None] = None
    """The grouping whose means the authors average, if they do not take the mean over items."""
    is_scored_by_authors = False
    """They take a submission for its split, even if the data has the answers."""
    options: ChoiceOptions

    def __init__(self, options: ChoiceOptions, template: str = "choice_direct", *variants: str | None) -> None:
        super().__init__(options)
        self.prompt = Prompt(template, options.prompt, must_use=("question",))
        self._rubric = Prompt("option_judge", options.judge_prompt, must_use=("response",))
        self.wording, self.judge_wording = self.prompt.wording, self._rubric.wording
        probes = (
            options.ablation and f"ablation_{options.ablation}",
            options.shuffles and f"shuffles_{options.shuffles}",
        )
        self.variant = "-".join(safe_name(name) for name in (*variants, *probes) if name)
        self._splits_without_answers: set[tuple[str, str]] = set()
        self._set_metrics(has_sets=False)

    def item(self, question: Question, groups: dict[str, str], cluster: str | None = None) -> Item[Questions]:
        gold = question.answers[0] if len(question.answers) == 1 else list(question.answers) or None
        return Item(question.key, (question.numbered(),), groups, question.text[:100], gold, cluster)

    def joined(self, rows: Sequence[Item[Questions]]) -> Item[Questions]:
        return replace(rows[0], content=tuple(row.content[0] for row in rows), gold=[row.gold for row in rows])

    def survey(self, items: Iterable[Item[Questions]]) -> None:
        answered, unanswered, has_sets = set(), [], False
        for item in items:
            has_sets = has_sets or len(item.content) > 1
            for question in item.content:
                if question.answers:
                    answered.add(question.split)
                else:
                    unanswered.append((question.split, question.where))
                self.notes += self._notes_on(question)
        cause = "the answer is empty, so it counts as wrong"
        self.notes += [Note(place, cause) for split, place in unanswered if split in answered]
        self._splits_without_answers = {split for split, _ in unanswered} - answered
        self._set_metrics(has_sets)

    def ask(self, item: Item[Questions]) -> list[Call]:
        calls = []
        for name, question in self.asked(item).items():
            parts = self.parts(question.without_pictures() if self.options.ablation else question)
            request = Request.of(*parts, choices=tuple(question.options) or _NO_ANSWER)
            calls.append(Call(name, request, partial(self._is_readable, question)))
        return calls

    def parts(self, question: Question) -> list[Part]:
        return question.interleaved(self.prompt.text(question=question.text, options=question.listed()))

    def option_in(self, reply: str, options: dict[str, str]) -> str | None:
        """By the authors' own parser."""
        return parsers.mmmu(reply, options)

    def read(self, item: Item[Questions], replies: Replies) -> Outcome:
        by_name = self.asked(item)
        asked, final = list(by_name.values()), [(replies.get(name) or [Reply("")])[-1] for name in by_name]
        choices = list(map(self._choice, asked, final))
        lenient = [_lenient(*three) for three in zip(asked, final, choices, strict=True)]
        found = self._scores(asked, choices) | {LENIENT.name: self._combined(scores.rights(asked, lenient))}
        expected = self._combined(scores.rights_with_guesses(asked, choices)) if replies else 0
        found[GUESS_CREDIT.name] = expected - found[ACCURACY.name]
        said = [{UNREAD: _final_text(reply)} if one is None else one for one, reply in zip(choices, final, strict=True)]
        return self._outcome(item, said, found, lenient_prediction=_one_or_all(lenient))

    def judge(self, item: Item[Questions], prediction: Any) -> list[Call]:
        if any(question.options and not any(question.options.values()) for question in item.content):
            raise UsageError(
                "a judge needs the options, which this file of replies lacks: name the dataset with --data"
            )
        return [
            Call(name, Request.of(self.rubric(question, said[UNREAD])), partial(_is_verdict, question))
            for (name, question), said in zip(self.asked(item).items(), listed(prediction), strict=True)
            if isinstance(said, dict) and said[UNREAD].strip() and question.options
        ]

    def rubric(self, question: Question, response: str) -> str:
        return self._rubric.text(question=question.text, options=question.listed(), response=response)

    def grade(self, item: Item[Questions], prediction: Any, verdicts: Replies) -> Outcome:
        by_name, by_rule = self.asked(item), letters_in(prediction)
        asked = list(by_name.values())
        read = [judged_option(last_text(verdicts, name), question.options) for name, question in by_name.items()]
        choices = [
            verdict if verdict in question.options else choice
            for question, choice, verdict in zip(asked, by_rule, read, strict=True)
        ]
        before = {scores.WITHOUT_JUDGE.name: self._combined(scores.rights(asked, by_rule))}
        said = [old if new is None else new for old, new in zip(listed(prediction), choices, strict=True)]
        return self._outcome(item, said, self._scores(asked, choices) | before)

    def grading_basis(self, item: Item[Questions]) -> Any:
        return item.gold, self.has_answers(item)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        # MMMU-Pro's script stores a failed request as an object, and its scorer reads that as an empty reply.
        reply = "" if isinstance(said := field_of(row, *REPLY_COLUMNS), dict | None) else said
        if isinstance(reply, list):
            raise ValueError("the response must be text")
        return key_of(row, *self.id_columns, "key"), str(reply)

    def show(self, item: Item[Questions], prediction: Any) -> list[Part | Slot]:
        return [*item.content[0].shown]

    def summarize(self, rows: Sequence[Row]) -> Json:
        seen = [row.scores for row in rows if row.status not in UNSEEN]
        return {
            "correct": sum(one.get(ACCURACY.name) == 1 for one in seen),
            "unparsed": sum(row.status == "unparsed" for row in rows),
            "missed_by_official_parser": sum(one.get(LENIENT.name, 0) > one.get(ACCURACY.name, 0) for one in seen),
            "items_without_answer": sum(ACCURACY.name not in one for one in seen),
        }

    @property
    def may_need_submission(self) -> bool:
        is_probe = self.options.shuffles or self.options.ablation
        return not is_probe and (self.is_scored_by_authors or bool(self._splits_without_answers))

    def has_answers(self, item: Item[Questions]) -> bool:
        return item.content[0].split not in self._splits_without_answers

    def can_rotate(self, question: Question) -> bool:
        return question.can_rotate

    def asked(self, item: Item[Questions]) -> dict[str, Question]:
        """By the name of its call."""
        first = item.content[0]
        if self.options.shuffles:
            count = min(self.options.shuffles, len(first.options)) if self.can_rotate(first) else 1
            return {f"shuffle-{steps}": first.rotated(steps) for steps in range(count)}
        return {"answer": first} | {f"row-{question.key}": question for question in item.content[1:]}

    def _choice(self, question: Question, reply: Reply) -> str | None:
        text = _final_text(reply)
        if question.options:
            return self.option_in(text, question.options)
        return text if text.strip() and reply.finish_reason != "refusal" else None

    def _is_readable(self, question: Question, reply: Reply) -> bool:
        return self._choice(question, reply) is not None

    def _combined(self, values: Sequence[float]) -> float:
        return scores.combined(values, are_rotations=bool(self.options.shuffles))

    def _scores(self, asked: Sequence[Question], choices: Choices) -> dict[str, float]:
        rights = scores.rights(asked, choices)
        more = scores.rotation_scores(asked, choices) if self.options.shuffles else {ROW_ACCURACY.name: fmean(rights)}
        return {ACCURACY.name: self._combined(rights)} | more

    def _outcome(self, item: Item[Questions], said: list[Any], found: dict[str, float], **fields: Any) -> Outcome:
        kept = found if self.has_answers(item) else {name: found[name] for name in found.keys() & {CONSISTENCY.name}}
        return Outcome(_one_or_all(said), kept, {"id": item.key, "answer": item.gold} | fields)

    def _notes_on(self, question: Question) -> Iterator[Note]:
        if question.options and question.answers and question.options.keys().isdisjoint(question.answers):
            yield Note(question.where, "the answer is none of the options, so it counts as wrong")
        if question.lacks_pictures:
            yield Note(question.where, "a marker has no picture, so it is sent as plain text", concerns_request=True)
        if self.options.shuffles and not self.can_rotate(question):
            yield Note(question.where, "the options cannot be rotated, so the question is asked once")

    def _set_metrics(self, has_sets: bool) -> None:
        def fitted(metric: Metric) -> Metric:
            return replace(
                metric,
                binary=metric.binary and (metric in scores.OF_ROTATIONS or not self.options.shuffles),
                optional=metric.optional or bool(self._splits_without_answers),
                balanced_by=self.balanced_by,
            )

        more = scores.OF_ROTATIONS if self.options.shuffles else (ROW_ACCURACY,) * has_sets
        self.metrics = tuple(map(fitted, (ACCURACY, *more, LENIENT, GUESS_CREDIT)))
        self.judge_metrics = tuple(map(fitted, (scores.JUDGED, *more, scores.WITHOUT_JUDGE)))


def listed(prediction: Any) -> list[Any]:
    """What it says for each of its calls."""
    return prediction if isinstance(prediction, list) else [prediction]


def letters_in(prediction: Any) -> Choices:
    return [None if isinstance(said, dict) else said for said in listed(prediction)]


def _one_or_all(said: list[Any]) -> Any:
    return said[0] if len(said) == 1 else said


def _final_text(reply: Reply) -> str:
    """As a server that sets the thinking apart would give it. The parsers depend on every space of the rest."""
    text = after_thinking(reply.text)
    return text if text == reply.text else text.strip()


def _lenient(question: Question, reply: Reply, official: str | None) -> str | None:
    if question.options:
        return chosen_option(reply, question.options) or official
    if official is None or scores.rights([question], [official])[0]:
        return official
    return plain(marked_answer(official) or official)


def _is_verdict(question: Question, reply: Reply) -> bool:
    return judged_option(reply.text, question.options) is not None
