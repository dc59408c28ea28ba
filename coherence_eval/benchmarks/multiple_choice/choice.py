"""Any multiple-choice file with the columns of VLMEvalKit's TSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from coherence_eval.benchmarks.base import Item, Source
from coherence_eval.benchmarks.multiple_choice import parsers, rows
from coherence_eval.benchmarks.multiple_choice.base import UNREAD, MultipleChoice, listed
from coherence_eval.benchmarks.multiple_choice.circular import circular_sets
from coherence_eval.benchmarks.multiple_choice.options import ChoiceOptions
from coherence_eval.benchmarks.options import option
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.benchmarks.schema import cell_id
from coherence_eval.benchmarks.table_benchmark import PLACE, Note
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.problems import DataError, UsageError, several, spreadsheet_cell

_GROUPINGS = ("category", "l2-category", "split")


@dataclass(frozen=True)
class FileOptions(ChoiceOptions):
    circular: bool = option(
        True,
        "With --benchmark choice, score the rotations of one question as a set. "
        "--no-circular scores each row separately.",
    )


class Choice(MultipleChoice):
    name = "choice"
    data_files = ("*.tsv", "*.parquet", "*.csv", "*.jsonl")
    id_columns = ("index", "id", "idx")
    picture_columns = ("image", "image_path")
    files_are_datasets = True
    options_type = FileOptions
    options: FileOptions

    def __init__(self, options: FileOptions) -> None:
        super().__init__(options, "choice_direct", options.split, None if options.circular else "rows")

    def option_in(self, reply: str, options: dict[str, str]) -> str | None:
        return parsers.vlmevalkit(reply, options)

    def parse(self, row: Json, source: Source) -> Item[Questions]:
        key, text = rows.key_of(row, *self.id_columns), rows.question_of(row)
        options = rows.texts_at(row, *_option_columns(row))
        answers, hint = rows.answers_of(row.get("answer"), options), rows.text_at(row, "hint")
        pictures, groups = row.get("image") or row.get("image_path") or (), rows.texts_at(row, *_GROUPINGS)
        question = Question(
            key,
            row[PLACE],
            f"Hint: {hint}\n{text}" if hint else text,
            options,
            answers,
            dict(enumerate(pictures, 1)),
            (self.dataset_of(source), groups.get("split", "")),
            {"question": text, "g_index": cell_id(row.get("g_index"))} | ({"image": ""} if "image" in row else {}),
        )
        return self.item(question, groups)

    def sets(self, items: Iterable[Item[Questions]]) -> list[list[str]]:
        questions = self._of_the_split([item.content[0] for item in items])
        file = questions[0].split[0]
        if not any(question.options for question in questions):
            raise DataError(f"{file} has no options: give them in columns named A, B and so on")
        cause = "there are no options, so it is an open question"
        self.notes += [Note(question.where, cause) for question in questions if not question.options]
        if not any(question.pictures for question in questions):
            say(f"Note: {file} has no pictures, which would be in a column named image or image_path.")
        else:
            # As VLMEvalKit does, so that both count the same items.
            empty = {one.key: one for one in questions if "image" in one.details and not one.pictures}
            self.notes += [Note(one.where, "the image is empty, so the row is left out") for one in empty.values()]
            questions = [question for question in questions if question.key not in empty]
        sets = circular_sets(questions) if self.options.circular else [[question.key] for question in questions]
        if len(sets) < len(questions):
            rotations = f"the {len(questions):,} rows of {file} are rotations of {several(len(sets), 'question')}"
            say(f"Note: {rotations}, and are scored as circular sets. --no-circular scores each row.")
        return sets

    def submission(self, predictions: Mapping[str, Any], items: Iterable[Item[Questions]]) -> tuple[str, bytes] | None:
        table, is_needed = [], False
        for item in (item for item in items if item.key in predictions):
            is_needed = is_needed or not self.has_answers(item)
            for question, said in zip(item.content, listed(predictions[item.key]), strict=False):
                asked = {"index": question.key, "question": question.details["question"], **question.options}
                table.append(asked | item.groups | {"prediction": said[UNREAD] if isinstance(said, dict) else said})
        return (".tsv", _as_tsv(table)) if is_needed else None

    def _of_the_split(self, questions: list[Question]) -> list[Question]:
        file, names = questions[0].split[0], sorted({question.split[1] for question in questions} - {""})
        if self.options.split is None:
            if len(names) > 1:
                say(f"Note: Overall covers all the splits of {file} ({', '.join(names)}). --split selects one.")
            return questions
        if self.options.split not in names:
            remedy = f"choose {', '.join(names)}" if names else "leave out --split"
            raise UsageError(f"{file} has no rows of the split {self.options.split}: {remedy}")
        return [question for question in questions if question.split[1] == self.options.split]


def _option_columns(row: Json) -> list[str]:
    """A lone X or Y is something else, such as a coordinate."""
    unbroken = "".join(takewhile(row.__contains__, ascii_uppercase))
    return [letter for letter in ascii_uppercase if letter in row and (letter <= "J" or letter in unbroken)]


def _as_cell(text: str) -> str:
    return text if re.fullmatch(r"-[0-9.,/]+", text) else str(spreadsheet_cell(text))


def _as_tsv(table: list[dict[str, str]]) -> bytes:
    present = {name for row in table for name in row}
    names = [name for name in ("index", "question", *ascii_uppercase, *_GROUPINGS, "prediction") if name in present]
    writer = csv.writer(text := io.StringIO(), delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows([names, *([_as_cell(row.get(name, "")) for name in names] for row in table)])
    return text.getvalue().encode()
