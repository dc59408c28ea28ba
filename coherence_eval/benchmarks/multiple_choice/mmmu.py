"""MMMU: college questions in 30 subjects, a few of them without options."""

from pathlib import Path

from coherence_eval.benchmarks.base import Benchmark, Hub, Item, Source
from coherence_eval.benchmarks.multiple_choice import rows
from coherence_eval.benchmarks.multiple_choice.published import Published
from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.mmmu import LlavaScript
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.benchmarks.table_benchmark import PLACE
from coherence_eval.files import Json

DISCIPLINES = {
    "Art and Design": "Art Art_Theory Design Music",
    "Business": "Accounting Economics Finance Manage Marketing",
    "Science": "Biology Chemistry Geography Math Physics",
    "Health and Medicine": "Basic_Medical_Science Clinical_Medicine Diagnostics_and_Laboratory_Medicine Pharmacy "
    "Public_Health",
    "Humanities and Social Science": "History Literature Sociology Psychology",
    "Tech and Engineering": "Agriculture Architecture_and_Engineering Computer_Science Electronics Energy_and_Power "
    "Materials Mechanical_Engineering",
}
SUBJECTS = {subject: discipline for discipline, subjects in DISCIPLINES.items() for subject in subjects.split()}


class Mmmu(Published):
    name = "mmmu"
    hub = Hub("MMMU/MMMU")
    splits = ("validation", "dev", "test")
    picture_columns = tuple(f"image_{number}" for number in range(1, 8))
    domain_folders = tuple(SUBJECTS)
    column_order = (*DISCIPLINES, *SUBJECTS, *Benchmark.column_order)

    def authors(self, clone: Path) -> Authors:
        return LlavaScript(clone)

    def parse(self, row: Json, source: Source) -> Item[Questions]:
        key, is_open = rows.key_of(row, *self.id_columns), rows.required(row, "question_type") != "multiple-choice"
        # The authors' files of replies have the options by letter.
        written = {"options": list(row["index2ans"].values())} if isinstance(row.get("index2ans"), dict) else row
        options = {} if is_open else rows.options_of(written, "options")
        if not (is_open or options):
            raise ValueError("a multiple-choice question has no options")
        answers, pictures = rows.answers_of(row.get("answer"), options), rows.numbered_pictures(row)
        question = Question(key, row[PLACE], rows.question_of(row), options, answers, pictures, rows.split_in(key))
        return self.item(question, groups_of(row, key) | {"type": "open" if is_open else "multiple-choice"})


def groups_of(row: Json, key: str) -> dict[str, str]:
    """An id is SPLIT_SUBJECT_NUMBER."""
    subject = rows.text_at(row, "subject") or rows.domain_in(key)
    groups = {"discipline": SUBJECTS.get(subject, "Other"), "subject": subject}
    return groups | ({"difficulty": level.lower()} if (level := rows.text_at(row, "topic_difficulty")) else {})
