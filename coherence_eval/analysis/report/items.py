"""The item browser's data: a small index of all items, and one file an item to load on demand."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence_eval.analysis.item_finder import ItemFinder
from coherence_eval.analysis.metric_choice import shared_metrics
from coherence_eval.analysis.miss_tables import is_arrangement_run
from coherence_eval.analysis.report.thumbnails import Thumbnails
from coherence_eval.analysis.tables import group_label, groupings_of, run_label
from coherence_eval.benchmarks.base import UNSEEN, Row, Slot, split
from coherence_eval.benchmarks.coherence.items import item_key
from coherence_eval.benchmarks.coherence.misses import Guess
from coherence_eval.benchmarks.interleaving import parts_of, rebased
from coherence_eval.benchmarks.rules import DISTRACTORS
from coherence_eval.console import say
from coherence_eval.files import Json, digest
from coherence_eval.messages import Part, Picture, Text
from coherence_eval.problems import UsageError
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

_LONGEST_TEXT = 100_000
_MOST_REPLIES = 12

Verdicts = dict[tuple[str, str, str, str], Json]
"""By model, domain, item, and the hash of the reply that was judged."""


def script(function: str, *arguments: Any) -> bytes:
    """Data as a script, the only thing that a page opened from file:// may load."""
    return f"{function}({json.dumps(arguments, ensure_ascii=False, separators=(',', ':'))[1:-1]});\n".encode(
        errors="backslashreplace"
    )


def load_verdicts(files: Sequence[Path]) -> Verdicts:
    verdicts = {}
    for file in files:
        with file.open("rb") as lines:
            try:
                for case in (json.loads(line) for line in lines if line.strip()):
                    verdicts[case["model_name"], case["subset"], item_key(case), digest(case["model_raw_output"])] = {
                        "type": case["primary_error_type"],
                        "also": case["secondary_error_types"],
                        "reason": case["judge_error_reason"],
                    }
            except (ValueError, LookupError, TypeError) as error:
                raise UsageError(
                    f"{file} is not an error analysis ({error!r}): run `coherence-eval errors` again"
                ) from None
    return verdicts


class Browser:
    """The items of one task, under each of its runs."""

    def __init__(
        self,
        runs: Sequence[Run],
        verdicts: Verdicts,
        thumbnails: Thumbnails,
        data: Path | None,
        images_root: Path | None,
    ) -> None:
        self.runs, self._verdicts, self._thumbnails = runs, verdicts, thumbnails
        # A run on an old rule has candidates of its own.
        places = [(*(file.manifest.data for file in run.files), run.label if run.old_rules else "") for run in runs]
        finders = {
            place: ItemFinder(run, data, images_root) for place, run in dict(zip(places, runs, strict=True)).items()
        }
        own = [finders[place] for place in places]
        self._finders = [*own, *finders.values()]
        self._metrics = shared_metrics(runs)
        self._rows = [{(row.source, row.key): (file, row) for file in run.files for row in file.rows} for run in runs]
        self._items = {identity: row for rows in self._rows for identity, (_, row) in rows.items()}
        self._titles: list[str] = []
        self._outcomes: list[list[list[Any] | None]] = [[] for _ in runs]
        self.error_types: list[list[str]] = [[] for _ in runs]
        if all(finder.dataset is None for finder in own):
            say(f"{runs[0].task}: no dataset at hand, so items show no pictures; name it with --data")

    def write_items(self, folder: Path, task: int) -> None:
        for number, row in enumerate(self._items.values()):
            (folder / f"{task}-{number}.js").write_bytes(script("report.item", task, number, self._item(row)))

    def index(self) -> Json:
        """After `write_items`."""
        groupings, rows = groupings_of(self.runs), list(self._items.values())
        names = {grouping: list(split(rows, grouping, self.runs[0].column_order)) for grouping in groupings}
        return {
            "models": [run_label(run) for run in self.runs],
            "groupings": {group_label(grouping): list(map(group_label, names[grouping])) for grouping in groupings},
            "items": [
                [row.key, title, [names[g].index(row.groups[g]) if g in row.groups else -1 for g in groupings]]
                for row, title in zip(rows, self._titles, strict=True)
            ],
            "outcomes": self._outcomes,
        }

    def _item(self, row: Row) -> Json:
        found = [rows.get((row.source, row.key)) for rows in self._rows]
        # The data of a run that has the item comes first; a run of the published harness names none.
        finders = [*(finder for finder, entry in zip(self._finders, found, strict=False) if entry), *self._finders]
        items = ((finder.find(row.source, row.key), finder.benchmark) for finder in finders)
        item, benchmark = next((pair for pair in items if pair[0]), (None, None))
        records = [(entry[0].record(row.key) or {}) if entry else {} for entry in found]
        stored = next(filter(None, records), {})
        title = (item.title if item else str(stored.get("title") or "")) or row.key
        self._titles.append(" ".join(title[:100].split()))
        answers = [entry and self._answer(index, *entry, records[index]) for index, entry in enumerate(found)]
        for outcomes, answer in zip(self._outcomes, answers, strict=True):
            outcomes.append([answer["status"], answer["mark"], answer["errors"]] if answer else None)
        if item is None or benchmark is None:
            prompt = (stored.get("raw_input") or {}).get("prompt") or ""
            return {"title": title, "parts": self._parts([Text(prompt)]), "answers": answers}
        for answer, record, finder in zip(answers, records, self._finders, strict=False):
            own = finder.find(row.source, row.key)
            asked, asker = (own, finder.benchmark or benchmark) if own else (item, benchmark)
            # An answer to an item that has since been reshuffled would point at the wrong pictures.
            current = record.get("answer") == asked.gold or DISTRACTORS in asker.rules
            shown = asker.show(asked, record.get("prediction")) if answer and current else []
            if answer:
                slots = [part for part in shown if isinstance(part, Slot)]
                answer["chosen"] = [slot.chosen and self._thumbnails.name(slot.chosen) for slot in slots]
        return {"title": title, "parts": self._parts(benchmark.show(item, None)), "answers": answers}

    def _answer(self, index: int, file: ResultFile, row: Row, record: Json) -> Json:
        run, answered = self.runs[index], file.phases[0].record(row.key) or {}
        verdict = self._verdicts.get((run.label, row.source, row.key, digest(answered.get("raw_output"))))
        shape = (
            Guess.of(record, run.manifest.benchmark_options).shape
            if is_arrangement_run(run) and row.status not in UNSEEN
            else None
        )
        self.error_types[index] += [verdict["type"]] if verdict else []
        scores = {metric: mean for metric in self._metrics if (mean := metric.mean([row])) is not None}
        mark = ""
        if scores and row.status not in UNSEEN:
            metric, score = next(iter(scores.items()))
            mark = ("right" if score else "wrong") if metric.binary else metric.show(score)
        prediction, benchmark = record.get("prediction"), self._finders[index].benchmark
        drawn = (
            parts_of(rebased(prediction, file.path.parent))
            if prediction and benchmark and benchmark.interleaved
            else []
        )
        return {
            "status": row.status,
            "mark": mark,
            "errors": [label for label in (shape, verdict and verdict["type"]) if label],
            "scores": {metric.label: metric.show(score) for metric, score in scores.items() if metric.headline},
            "expected": None if answered.get("answer") is None else str(answered["answer"]),
            "failure": (record.get("failure") or answered.get("failure") or {}).get("message"),
            "replies": _replies(answered),
            "drawn": self._parts(drawn) if any(isinstance(part, Picture) for part in drawn) else [],
            "judge": _replies(record) if file.manifest.phase == "judge" else [],
            "verdict": verdict,
        }

    def _parts(self, parts: Sequence[Part | Slot]) -> list[Json]:
        return [
            {"text": _cut(part.text)}
            if isinstance(part, Text)
            else {"slot": self._thumbnails.name(part.right)}
            if isinstance(part, Slot)
            else {"picture": self._thumbnails.name(part)}
            for part in parts
        ]


def _replies(record: Json) -> list[Json]:
    """The attempt that counts, for each call."""
    theirs = (
        [{"call": "", "text": record["raw_output"], "reasoning": record.get("reasoning_content")}]
        if record.get("raw_output")
        else []
    )
    counted = (attempt for attempt in record.get("attempts", theirs) if not attempt.get("unused"))
    final = {attempt["call"]: attempt for attempt in counted if "logprobs" not in attempt}
    return [
        {"call": call if len(final) > 1 else "", "text": _cut(attempt["text"]), "reasoning": _cut(attempt["reasoning"])}
        for call, attempt in list(final.items())[:_MOST_REPLIES]
    ]


def _cut(text: object) -> str:
    text = str(text or "")
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[the result file has the rest]\n{text[-half:]}"
