"""The data that the page's scripts read. `page/types.d.ts` describes it."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from coherence_eval.analysis.item_sets import Identity
from coherence_eval.analysis.report.answer import Answer
from coherence_eval.analysis.report.markdown import formatted
from coherence_eval.analysis.report.rounds import Reading, Round, Said
from coherence_eval.analysis.report.task import Case, Task
from coherence_eval.analysis.tables import group_label, group_labels, task_title
from coherence_eval.benchmarks.base import Slot, split
from coherence_eval.benchmarks.coherence.items import MAX_PICTURES
from coherence_eval.files import Json, encoded
from coherence_eval.messages import Part, Picture, Text

LONGEST_REPLY = 100_000
_LONGEST_READING = 500


def as_script(value: Any) -> str:
    """JSON that may stand inside a script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def with_list(fields: Json, name: str, members: Iterable[bytes]) -> bytes:
    """A JSON object whose last field is a long list. Encoding its members one by one takes far less memory."""
    return encoded(as_script(fields | {name: []}))[:-2] + b",".join(members) + b"]}"


def index_data(task: Task, listed: Sequence[Identity], more: Json) -> bytes:
    """What the list and its filters need of these items. Each distinct outcome is written once."""
    rows, entries = [task.items[one] for one in listed], [task.entries[one] for one in listed]
    groups = {by: list(split(rows, by, task.runs[0].column_order)) for by in task.groupings}
    places = {by: {name: place for place, name in enumerate(names)} for by, names in groups.items()}
    distinct = dict.fromkeys([None, *(one for entry in entries for one in entry.outcomes)])
    kinds = {outcome: place for place, outcome in enumerate(distinct)}
    fields = {
        "title": task_title(task.runs),
        "total": len(task.items),
        "isArticle": _is_article(task),
        "metric": task.grading.metric.label if task.grading.metric else "",
        "words": task.grading.words,
        "meaning": task.grading.meaning,
        "groupings": [
            {"id": by, "label": group_label(by), "groups": list(group_labels(names).values())}
            for by, names in groups.items()
        ],
        "outcomes": [kind and kind._asdict() for kind in kinds],
    }
    items = (
        {
            "id": one if isinstance(one, str) else "/".join(one),
            "key": row.key,
            "title": entry.title,
            "groups": [places[by].get(row.groups.get(by, ""), -1) for by in groups],
            "alike": entry.alike,
            "outcomes": [kinds[outcome] for outcome in entry.outcomes],
        }
        for one, row, entry in zip(listed, rows, entries, strict=True)
    )
    return with_list(fields | more, "items", (encoded(as_script(item)) for item in items))


class CaseData:
    """A case as the page reads it. A run of texts and pictures is written once, however many answers show it."""

    def __init__(self, task: Task, name_of: Callable[[Picture], str], longest_reply: int = LONGEST_REPLY) -> None:
        self._name_of, self._longest_reply, self._is_article = name_of, longest_reply, _is_article(task)
        self._views: dict[tuple[Part | Slot, ...], int] = {}

    def of(self, case: Case) -> Json:
        self._views = {}
        answers = [answer and self._answer(answer) for answer in case.answers]
        views = [list(map(self._part, view)) for view in self._views]
        return {"title": _cut(case.title, _LONGEST_READING), "views": views, "answers": answers}

    def _answer(self, answer: Answer) -> Json:
        return {
            "title": _cut(answer.title, _LONGEST_READING),
            "shown": self._view(answer.shown),
            "scores": answer.scores,
            "failure": answer.failure and _cut(answer.failure, self._longest_reply),
            "notes": answer.notes,
            "rounds": list(map(self._round, answer.rounds)),
            "drawn": self._view([self._shortened(part) for part in answer.drawn]),
            "judge": answer.judge,
            "judgeSaid": {call: self._said(said) for call, said in answer.judge_said.items()},
            "verdicts": [
                {
                    "judge": judge,
                    "type": verdict.primary_error_type,
                    "also": verdict.secondary_error_types,
                    "reason": _cut(verdict.error_reason, self._longest_reply),
                }
                for judge, verdict in answer.verdicts.items()
            ],
        }

    def _round(self, one: Round) -> Json:
        """Without the fields that are empty."""
        fields = {
            "name": one.name,
            "said": one.said and self._said(one.said),
            "isRight": one.is_right,
            "expected": _reading(one.expected),
            "parsed": _reading(one.parsed),
            "lenient": _reading(one.lenient),
            "byJudge": _reading(one.by_judge),
            "shape": one.shape,
            "question": self._view(one.question),
            "candidates": self._view(one.candidates),
        }
        return {name: value for name, value in fields.items() if value is not None}

    def _said(self, said: Said) -> Json:
        text, reasoning = (_cut(str(one or ""), self._longest_reply) for one in (said.reply.text, said.reply.reasoning))
        return {"text": text, "reasoning": reasoning, "isCutOff": said.is_cut_off, "tries": said.tries}

    def _view(self, parts: Sequence[Part | Slot]) -> int | None:
        return self._views.setdefault(tuple(parts), len(self._views)) if parts else None

    def _shortened(self, part: Part) -> Part:
        return Text(_cut(part.text, self._longest_reply)) if isinstance(part, Text) else part

    def _part(self, part: Part | Slot) -> Json:
        if isinstance(part, Slot):
            return {"slot": self._name_of(part.right)}
        if isinstance(part, Picture):
            return {"picture": self._name_of(part)}
        nodes = formatted(part.text) if self._is_article else None
        return {"nodes": nodes} if nodes else {"text": _cut(part.text, LONGEST_REPLY)}


def _is_article(task: Task) -> bool:
    return task.runs[0].manifest.benchmark == "coherence"


def _reading(value: Reading) -> str | list[str] | None:
    """A list's numbers as text, since a model's may be too large for JavaScript's."""
    if isinstance(value, list):
        return [str(number)[:20] for number in value[: 2 * MAX_PICTURES]]
    return value and _cut(value, _LONGEST_READING)


def _cut(text: str, longest: int) -> str:
    """A reply's answer is at its end, so the middle goes."""
    half = longest // 2
    if len(text) <= longest:
        return text
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out here]\n{text[-half:]}"
