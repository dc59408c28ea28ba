"""BLINK: 14 tasks of visual perception. Each row brings its own prompt."""

import re
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Hub, Item, Source
from coherence_eval.benchmarks.multiple_choice import parsers, rows
from coherence_eval.benchmarks.multiple_choice.published import Published
from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.blink import BlinkScript
from coherence_eval.benchmarks.question import Question, Questions, lettered
from coherence_eval.benchmarks.table_benchmark import PLACE
from coherence_eval.files import Json
from coherence_eval.messages import Part

TASKS = {
    **dict.fromkeys(("Art_Style", "Jigsaw", "Multi-view_Reasoning", "Object_Localization", "Relative_Depth"), 2),
    **dict.fromkeys(("Spatial_Relation", "Visual_Similarity"), 2),
    "Relative_Reflectance": 3,
    **dict.fromkeys(("Counting", "Forensic_Detection", "Functional_Correspondence", "IQ_Test"), 4),
    **dict.fromkeys(("Semantic_Correspondence", "Visual_Correspondence"), 4),
}
"""With the number of their options, which the authors' files of replies do not give."""
_OPTION = re.compile(r"(?<!\S)\(([A-Z])\) ((?:(?!\s\([A-Z]\) ).)*)")


class Blink(Published):
    name = "blink"
    hub = Hub("BLINK-Benchmark/BLINK")
    splits = ("val", "test")
    id_columns = ("idx", "id", "index")
    balanced_by = "task"
    picture_columns = tuple(f"image_{number}" for number in range(1, 5))
    domain_folders = tuple(TASKS)

    def authors(self, clone: Path) -> Authors:
        return BlinkScript(clone, _prompt)

    def option_in(self, reply: str, options: dict[str, str]) -> str | None:
        return parsers.blink(reply, options)

    def parse(self, row: Json, source: Source) -> Item[Questions]:
        key, text = rows.key_of(row, *self.id_columns), rows.text_at(row, "question")
        task = rows.domain_in(key) if re.fullmatch(r"(val|test)_.+_\d+", key) else rows.required(row, "sub_task")
        is_reply = rows.holds_reply(row) and task in TASKS and "choices" not in row
        options = lettered([""] * TASKS[task]) if is_reply else rows.options_of(row, "choices")
        if not options:
            raise ValueError("no choices")
        details = {"task": task, "prompt": rows.question_of(row, "prompt") and str(row["prompt"])} | options
        answers, pictures = rows.answers_of(row.get("answer"), options), rows.numbered_pictures(row)
        question = Question(key, row[PLACE], text, options, answers, pictures, rows.split_in(key), details)
        return self.item(question, {"task": task})

    def our_parts(self, question: Question) -> list[Part]:
        return super().our_parts(question) if self.options.prompt else question.interleaved(_prompt(question))

    def can_rotate(self, question: Question) -> bool:
        return question.can_rotate and bool(self.options.prompt or _listed_options(question))

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        """A `prediction` without its reply has been read already. The authors count all but a bare (X) as wrong."""
        key, said = super().outside(row, source)
        is_final = row.keys() & rows.REPLY_COLUMNS == {"prediction"}
        return key, self.submitted(None) if is_final and not re.fullmatch(r"\([A-Z]\)|[A-Z]", said) else said

    def submitted(self, choice: str | None) -> str:
        return f"({choice or parsers.NO_OPTION})"


def _listed_options(question: Question) -> list[re.Match[str]]:
    """Where its prompt lists them, if it does."""
    found = list(_OPTION.finditer(question.details["prompt"]))[-len(question.options) :]
    return found if [one[1] for one in found] == list(question.options) else []


def _prompt(question: Question) -> str:
    """The row's own, with its options in the order in which they are asked."""
    prompt, listed = question.details["prompt"], _listed_options(question)
    if not listed or all(question.details[letter] == text for letter, text in question.options.items()):
        return prompt
    # The prompt may word an option otherwise than the choices do.
    wording = {question.details[found[1]]: found[2] for found in listed}
    for found in reversed(listed):
        prompt = prompt[: found.start(2)] + wording[question.options[found[1]]] + prompt[found.end(2) :]
    return prompt
