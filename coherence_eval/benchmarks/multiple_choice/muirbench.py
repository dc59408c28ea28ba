"""MuirBench: questions on several pictures, each with a twin that has no right answer among its options."""

from pathlib import Path

from coherence_eval.benchmarks.base import ACROSS_FILES, Hub, Item, Source
from coherence_eval.benchmarks.multiple_choice import rows
from coherence_eval.benchmarks.multiple_choice.published import Published
from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.muirbench import MuirScript
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.benchmarks.schema import cell_id
from coherence_eval.benchmarks.table_benchmark import PLACE
from coherence_eval.files import Json


class MuirBench(Published):
    name = "muirbench"
    hub = Hub("MUIRBENCH/MUIRBENCH")
    id_columns = ("idx", "id", "index")
    folder = "data"
    picture_columns = ("image_list",)

    def authors(self, clone: Path) -> Authors:
        return MuirScript(clone)

    def parse(self, row: Json, source: Source) -> Item[Questions]:
        key, options = rows.key_of(row, *self.id_columns), rows.options_of(row, "options")
        if not options:
            raise ValueError("no options")
        answers, pictures = rows.answers_of(row.get("answer"), options), dict(enumerate(row.get("image_list", ()), 1))
        question = Question(key, row[PLACE], rows.question_of(row), options, answers, pictures)
        twin = cell_id(row.get("counterpart_idx"))
        pair = ACROSS_FILES + " ".join(sorted((key, twin))) if twin else None
        return self.item(question, rows.texts_at(row, "task", "image_relation", "image_type"), pair)
