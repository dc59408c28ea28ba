"""MMMU-Pro: MMMU's harder questions, with four or ten options, or as one screenshot."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from coherence_eval.benchmarks.base import Hub, Item, Source
from coherence_eval.benchmarks.multiple_choice import parsers, rows
from coherence_eval.benchmarks.multiple_choice.mmmu import Mmmu, groups_of
from coherence_eval.benchmarks.multiple_choice.options import PublishedOptions
from coherence_eval.benchmarks.multiple_choice.published import Published
from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.mmmu import GptScript
from coherence_eval.benchmarks.options import option
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.benchmarks.table_benchmark import PLACE
from coherence_eval.files import Json
from coherence_eval.messages import Part
from coherence_eval.problems import UsageError

_DEFAULT = "standard-10"
_FOLDERS = {_DEFAULT: "standard (10 options)", "standard-4": "standard (4 options)", "vision": "vision"}


@dataclass(frozen=True)
class ProOptions(PublishedOptions):
    setting: Literal["standard-10", "standard-4", "vision"] | None = option(
        None,
        "For MMMU-Pro, standard-10 has ten options, standard-4 has four, and vision shows the question as a "
        "screenshot. The default is standard-10.",
    )
    protocol: Literal["direct", "cot"] | None = option(
        None, "For MMMU-Pro, cot asks for step-by-step reasoning, and the default is direct."
    )


class MmmuPro(Published):
    name = "mmmu-pro"
    hub = Hub("MMMU/MMMU_Pro")
    picture_columns = ("image", *Mmmu.picture_columns)
    column_order = Mmmu.column_order
    options_type = ProOptions

    def __init__(self, options: ProOptions) -> None:
        setting, self._mode = options.setting or _DEFAULT, options.protocol or "direct"
        self.folder, self._is_vision = _FOLDERS[setting], setting == "vision"
        if self._is_vision and (options.shuffles or options.ablation):
            raise UsageError(
                "a screenshot holds the whole question: --shuffles and --ablation need a standard --setting"
            )
        variants = (None if setting == _DEFAULT else setting.replace("-", "_"), "cot" * (self._mode == "cot"))
        super().__init__(options, f"{'screenshot' if self._is_vision else 'choice'}_{self._mode}", *variants)

    def authors(self, clone: Path) -> Authors:
        return GptScript(clone, self._mode, self._is_vision)

    @classmethod
    def implied_options(cls, file: Path, columns: Collection[str]) -> Json:
        folder = "vision" if "image" in columns and "image_1" not in columns else file.parent.name
        return next(({"setting": setting} for setting, name in _FOLDERS.items() if name == folder), {})

    def option_in(self, reply: str, options: dict[str, str]) -> str | None:
        return parsers.mmmu_pro(reply, options)

    def parse(self, row: Json, source: Source) -> Item[Questions]:
        key, options = rows.key_of(row, *self.id_columns), rows.options_of(row, "options")
        if not options:
            raise ValueError("no options")
        answers, screenshot = rows.answers_of(row.get("answer"), options), dict(enumerate(row.get("image", ()), 1))
        if self._is_vision:
            if not (screenshot or rows.holds_reply(row)):
                raise ValueError("no image, which --setting vision needs")
            # The pictures that its markers stand for are in the screenshot.
            question = Question(key, row[PLACE], rows.text_at(row, "question"), options, answers).without_pictures()
            return self.item(replace(question, pictures=screenshot), groups_of(row, key))
        if screenshot and "image_1" not in row:
            raise ValueError("the question is a screenshot, which needs --setting vision")
        question = Question(key, row[PLACE], rows.question_of(row), options, answers, rows.numbered_pictures(row))
        return self.item(question, groups_of(row, key))

    def our_parts(self, question: Question) -> list[Part]:
        if self._is_vision:
            return question.interleaved(self.prompt.text(question="", options=""))
        return super().our_parts(question)
