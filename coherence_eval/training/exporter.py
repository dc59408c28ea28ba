"""From a dataset to a folder of training rows."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from coherence_eval.benchmarks.base import Item
from coherence_eval.benchmarks.coherence.arrangement import Arrangement
from coherence_eval.benchmarks.coherence.items import Article
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.coherence.variants import Coherence
from coherence_eval.config.options import Options
from coherence_eval.console import say
from coherence_eval.data.check import api_model, as_sent
from coherence_eval.data.dataset import Dataset, Entry, data_files
from coherence_eval.data.readers import Fault
from coherence_eval.data.tokens import estimate_text_tokens
from coherence_eval.files import write_json
from coherence_eval.messages import Failure, Picture, with_pictures
from coherence_eval.problems import UsageError, needs_extra
from coherence_eval.training.evaluation_sets import EvaluationSets, Overlap
from coherence_eval.training.folder import Folder
from coherence_eval.training.formats import FORMATS, Example
from coherence_eval.training.recipe import Recipe
from coherence_eval.training.report import Report
from coherence_eval.training.row_file import RowFile
from coherence_eval.training.sampling import boards, document_of, held_out
from coherence_eval.training.threads import REMEMBERED_PICTURES, for_each

_Stored = dict[Picture, tuple[Picture, int]]
"""For each picture of an item, its exported file and its tokens by estimate."""


class Exporter:
    def __init__(self, data: Path, output: Path, recipe: Recipe, options: Options) -> None:
        self._recipe, self._selection, self._format = recipe, options.selection, FORMATS[recipe.format]
        if self._format.suffix == ".parquet":
            with needs_extra("parquet"):
                import pyarrow  # noqa: F401
        self._folder = Folder(output)
        self._benchmark: Arrangement = Coherence.variants(CoherenceOptions(**options.variant))[0]
        say(*self._benchmark.official.notes if self._benchmark.official else ())
        self._policy = api_model(self._benchmark, options).policy
        files = data_files(self._benchmark, data)
        self._dataset = Dataset(self._benchmark, files, self._selection.images_root, "export takes no other benchmark")
        if self._folder.path == self._dataset.sources[0].path.parent:
            raise UsageError(f"the rows would be mixed with the data files in {output}: choose another --output")
        self._entries = self._dataset.sample(self._selection.limit)
        self._report = Report(recipe, len(self._entries), list(self._dataset.faults))
        self._store_once = lru_cache(REMEMBERED_PICTURES)(self._store)
        self._settings = {"data": data, **asdict(recipe), "limit": self._selection.limit, **asdict(self._policy)}

    def export(self) -> Report:
        """Where it fails, an earlier export stays as it is."""
        entries = self._without_overlap() if self._recipe.exclude else self._entries
        documents = (document_of(self._dataset.item(entry)) for entry in entries)
        share = self._recipe.validation
        for_validation = held_out(documents, share, self._recipe.seed) if share else set()
        with self._folder.staged():
            self._write_rows(entries, for_validation)
            for name, content in self._format.index_files(list(self._report.rows)).items():
                write_json(self._folder.staging / name, content)
            self._folder.publish(self._settings | {"wording": self._benchmark.wording[0]} | self._report.as_json())
        return self._report

    def _without_overlap(self) -> list[Entry]:
        sets = EvaluationSets(self._recipe.exclude, self._selection.images_root)
        self._report.compared_with, self._report.not_compared = sets.size, sets.faults

        def compare(entry: Entry) -> tuple[int, Overlap | None]:
            item = self._dataset.item(entry)
            return hash((document_of(item), item.title)), sets.overlap(self._benchmark.show(item, None))

        compared = [result for _, result in for_each(self._entries, compare, "comparing")]
        # The other parts of an article go with it.
        articles = {article: overlap for article, overlap in compared if overlap and overlap.shares == "article"}
        kept = []
        for entry, (article, own) in zip(self._entries, compared, strict=True):
            if overlap := own or articles.get(article):
                self._report.excluded.append((entry, overlap))
            else:
                kept.append(entry)
        if not kept:
            raise UsageError(
                f"nothing is left to export, since every item ({len(self._entries):,}) shares an article or a picture "
                "with an evaluation set: build the training data from other documents"
            )
        return kept

    def _write_rows(self, entries: list[Entry], for_validation: set[str]) -> None:
        train, validation = (
            RowFile(self._folder.staging / f"{split}{self._format.suffix}") for split in ("train", "validation")
        )
        with closing(train), closing(validation), closing(for_each(entries, self._store_all, "exporting")) as results:
            for entry, stored in results:
                if isinstance(stored, Fault):
                    self._report.invalid.append(stored)
                    continue
                item = self._dataset.item(entry)
                file = validation if document_of(item) in for_validation else train
                for example in self._examples(item, entry.source.name, stored):
                    file.add(self._format.row(example, file.count))
        if not train.count or (for_validation and not validation.count):
            split = "validation" if train.count else "training"
            raise UsageError(f"no item could be exported for {split}: {self._report.invalid[-1]}")
        self._report.rows = {file.path.name: file.count for file in (train, validation) if file.count}

    def _examples(self, item: Item[Article], domain: str, stored: _Stored) -> Iterator[Example]:
        for board in boards(item, self._recipe.shuffles, self._recipe.seed):
            request = self._benchmark.arrangement_call("answer", item, board).request
            tokens = estimate_text_tokens(request) + sum(stored[picture][1] for picture in request.pictures)
            self._report.longest = max(self._report.longest, (tokens, item.key))
            parts = with_pictures(request, lambda picture: stored[picture][0]).parts
            yield Example(f"{domain}/{item.key}", parts, board.answer)

    def _store_all(self, entry: Entry) -> _Stored | Fault:
        try:
            candidates = self._dataset.item(entry).content.board.candidates
            return {picture: self._store_once(picture) for picture in candidates}
        except Failure as failure:
            return Fault(entry.source.path, entry.line, failure.message)

    def _store(self, picture: Picture) -> tuple[Picture, int]:
        data, sent = as_sent(picture, self._policy)
        return Picture(self._folder.add_picture(data)), sent.tokens
