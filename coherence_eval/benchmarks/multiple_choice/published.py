"""The base of the benchmarks that have splits on the Hub, and authors' code to follow."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from coherence_eval.benchmarks.base import Item
from coherence_eval.benchmarks.multiple_choice.base import MultipleChoice, letters_in
from coherence_eval.benchmarks.multiple_choice.options import PublishedOptions
from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.options import departing
from coherence_eval.benchmarks.question import Question, Questions
from coherence_eval.files import Json, json_line
from coherence_eval.messages import Part
from coherence_eval.problems import UsageError

_VALIDATION = ("val", "validation")


class Published(MultipleChoice):
    splits: ClassVar[tuple[str, ...]] = ("test",)
    """The first is the default."""
    folder = "*"
    """A pattern for the folders of the dataset that have its files."""
    options_type: ClassVar[type[PublishedOptions]] = PublishedOptions

    def __init__(self, options: PublishedOptions, template: str = "choice_direct", *variants: str | None) -> None:
        self.split = self._split_named(options.split or self.splits[0])
        if self.split is None:
            raise UsageError(f"{self.name} has no split named {options.split}: choose {', '.join(self.splits)}")
        super().__init__(options, template, None if self.split == self.splits[0] else self.split, *variants)
        self.is_scored_by_authors = self.split == "test" != self.splits[0]
        shards = f"{self.split}-*.parquet"
        self.data_files = (f"{self.folder}/{shards}", shards, "*.parquet", "*.jsonl")
        self._authors = self.authors(options.official) if options.official else None
        if authors := self._authors:
            departures = departing(options, "prompt", "judge_prompt")
            self.official = authors.clone.official(authors.answering, authors.judging, departures)
            self.wording = self.wording if options.prompt else authors.wording
            self.judge_wording = (not options.judge_prompt and authors.judge_wording) or self.judge_wording

    @abstractmethod
    def authors(self, clone: Path) -> Authors: ...

    @classmethod
    def implied_options(cls, file: Path, columns: Collection[str]) -> Json:
        split = cls._split_named(file.stem.partition("-")[0]) if file.match("*-*-of-*.parquet") else None
        return {"split": split} if split else {}

    def parts(self, question: Question) -> list[Part]:
        return self._authors.parts(question) if self._authors and not self.options.prompt else self.our_parts(question)

    def our_parts(self, question: Question) -> list[Part]:
        return super().parts(question)

    def rubric(self, question: Question, response: str) -> str:
        theirs = self._authors and not self.options.judge_prompt and self._authors.rubric(question, response)
        return theirs or super().rubric(question, response)

    def submission(self, predictions: Mapping[str, Any], items: Iterable[Item[Questions]]) -> tuple[str, bytes] | None:
        if not self.is_scored_by_authors and all(map(self.has_answers, items)):
            return None
        answers = {key: self.submitted(letters_in(prediction)[0]) for key, prediction in predictions.items()}
        return ".json", json_line(answers, indent=2)

    def submitted(self, choice: str | None) -> str:
        return choice or ""

    @classmethod
    def _split_named(cls, name: str) -> str | None:
        return next((split for split in cls.splits if name == split or {name, split} == {*_VALIDATION}), None)
