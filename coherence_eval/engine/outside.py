"""Scoring somebody else's predictions, and taking over the verdicts that came with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import OUTSIDE_VERDICT, Benchmark, Outcome, Source
from coherence_eval.benchmarks.interleaving import Block
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.benchmarks.table_benchmark import TableBenchmark, row_notes
from coherence_eval.config.model import OfficialUse
from coherence_eval.config.options import Options, ignored
from coherence_eval.console import progress, say
from coherence_eval.data import images
from coherence_eval.data.dataset import Dataset, data_files, explain
from coherence_eval.data.implied import with_implied_options
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.data.tables.table import Table
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.layout import Layout
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.run import print_faults
from coherence_eval.engine.scoring import score
from coherence_eval.engine.split import splits
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import answer_stage
from coherence_eval.files import Json, absolute, digest
from coherence_eval.messages import Failure, Picture, Reply
from coherence_eval.problems import DataError, UsageError
from coherence_eval.runners.registry import imported_model
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.journal import Journal
from coherence_eval.store.protocol import OUTSIDE_ANSWERS
from coherence_eval.store.records import attempt_of, build_record

Rows = Iterable[tuple[int, Json] | Fault]


@dataclass
class _Predictions:
    answers: dict[str, Any] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)


def score_outside(
    path: Path,
    data: Path | None,
    options: Options,
    layout: Layout,
    dialect: Dialect,
    *,
    only_predicted: bool,
    rows: Rows | None = None,
) -> Evaluation:
    """`rows` stands in for the file's own. Without `data` they must hold their questions, as MMIE's scorer's do."""
    path, selection, options = absolute(path), options.selection, with_implied_options(options, data or path)
    benchmark = open_benchmarks(selection.benchmark, options.variant)[0]
    if benchmark.wording[0] == "upstream" and not benchmark.official:
        say(ignored("upstream_prompts", "outside predictions were generated elsewhere"))
    with Pipeline(options, benchmark) as pipeline:
        try:
            dataset = Dataset(benchmark, data_files(benchmark, data or path), selection.images_root)
        except DataError as error:
            raise UsageError(f"{error}" if data else f"name the dataset with --data ({error})") from None
        found = _read(path, _rows(path, benchmark) if rows is None else rows, benchmark, dataset, selection.images_root)
        # Without --data, a row that is no prediction is no item either, and is named once.
        named = {(fault.file, fault.line) for fault in found.faults}
        print_faults([*(fault for fault in dataset.faults if (fault.file, fault.line) not in named), *found.faults])
        if not found.answers:
            raise UsageError(f"{path} has no prediction for any item of the data: check --data and --benchmark")
        takes_verdicts = bool(found.verdicts) and not options.judging.judge
        if found.verdicts and not takes_verdicts and None in found.answers.values():
            raise UsageError(f"{path} holds verdicts and no answers: leave out --judge, or name the answers' file")
        if takes_verdicts:
            pipeline.take_verdicts(imported_model("authors-scorer"), partial(_store_verdicts, found.verdicts))
        chosen = dataset.sample(selection.limit)
        selected = [entry for entry in chosen if not only_predicted or entry.key in found.answers]
        model, uncounted = imported_model(Path(path.name.removesuffix(".gz")).stem), len(found.faults)
        if benchmark.official and benchmark.official.answering:
            model = replace(model, official=OfficialUse(benchmark.official.commit, {OUTSIDE_ANSWERS: True}))
        for split in splits(benchmark, selection.benchmark, dataset, selected):
            place = layout(benchmark, split.source, model)
            if split.selected or place.path.exists():
                stage = answer_stage(split, model, place, dialect)
                stage.manifest = replace(
                    stage.manifest,
                    wording="unknown",
                    # No prompt was used, so none may stand in the way of scoring these again.
                    settings={name: value for name, value in stage.manifest.settings.items() if name != "prompt"},
                    invalid_rows=stage.manifest.invalid_rows + uncounted,
                )
                pipeline.add(split, stage, place)
                uncounted = 0
        say(*row_notes(benchmark, is_asking=False))
        # The authors' judge may never be shown a picture that is absent. If it is, the item fails then.
        needs_pictures = not (takes_verdicts or benchmark.official)
        return pipeline.run(partial(_store_answers, found.answers, needs_pictures=needs_pictures))


def _rows(path: Path, benchmark: Benchmark[Any]) -> Rows:
    if not isinstance(benchmark, TableBenchmark):
        return read_rows(path)
    return Table(Source(path, path.parent)).rows()


def _read(path: Path, rows: Rows, benchmark: Benchmark[Any], dataset: Dataset, root: Path | None) -> _Predictions:
    known = Counter(row.key for entry in dataset.entries for row in entry.rows or [entry])
    found, lines, strangers = _Predictions(), dict[str, int](), 0
    for one in rows:
        if isinstance(one, Fault):
            found.faults.append(one)
            continue
        line, row = one
        try:
            verdict = benchmark.outside_verdict(row)
            # A scorer's results name the question's and the answer's pictures from one folder.
            key, answer = benchmark.outside(row, Source(path, root if root and verdict is not None else path.parent))
            if (key := str(key)) in lines:
                raise ValueError(f"a second prediction for {key}; the one on line {lines[key]} is used")
            if known[key] > 1:
                raise ValueError(f"several data files have the id {key}: score one file at a time")
        except ValueError as error:
            found.faults.append(Fault(path, line, explain(error)))
            continue
        lines[key] = line
        strangers += key not in known
        if key in known:
            found.answers[key] = answer
            found.verdicts |= {} if verdict is None else {key: verdict}
    for entry in (entry for entry in dataset.entries if entry.rows):
        # An item of several rows is missing unless each has its prediction.
        answers = tuple(found.answers.pop(row.key) for row in entry.rows if row.key in found.answers)
        found.answers |= {entry.key: answers} if len(answers) == len(entry.rows) else {}
    if strangers:
        say(f"{strangers} predictions are for ids that the data lacks, and are left out")
    return found


def _emptied(stage: Stage) -> Journal:
    """The predictions file is the truth, so it replaces whatever an earlier `score` stored."""
    stage.begin()
    for key, stored in list(stage.journal.stored.items()):
        stage.journal.forget(key, stored)
    return stage.journal


def _store_answers(answers: dict[str, Any], stages: list[Stage], needs_pictures: bool) -> None:
    for stage in stages:
        journal = _emptied(stage)
        for key in progress([key for key in stage.manifest.selected if key in answers], "scoring", "item"):
            journal.add_record(_answer_record(stage, key, answers[key], needs_pictures))
        journal.compact()


def _answer_record(stage: Stage, key: str, answer: Any, needs_pictures: bool) -> Json:
    task, texts = stage.task(key), answer if isinstance(answer, tuple) else (answer,)
    if task is None or len(task.calls) != len(texts):
        asked = f"{stage.manifest.variant or stage.manifest.benchmark} takes {len(task.calls) if task else 0} replies"
        raise UsageError(f"{asked} per item, so it cannot score these outside predictions: {key} has {len(texts)}")
    if isinstance(answer, str | tuple):
        replies = (Reply(text, input_tokens=0, output_tokens=0) for text in texts)
        attempts = [
            attempt_of(call.name, digest(answer), reply) for call, reply in zip(task.calls, replies, strict=True)
        ]
        return score(stage, key, task, digest(answer), attempts)[0]
    if answer is None:
        return build_record(key, digest(answer), "ok", Outcome(), {}, [], None)
    try:
        outcome = Outcome([_copied(block, stage.journal, needs_pictures) for block in answer])
    except Failure as failure:
        return build_record(key, digest(answer), "failed", Outcome([]), {}, [], failure)
    return build_record(key, digest(answer), "ok", outcome, {}, [], None)


def _store_verdicts(verdicts: dict[str, str], stages: list[Stage]) -> None:
    for stage in stages:
        stage.manifest = replace(
            stage.manifest, wording="upstream", settings={"model": stage.manifest.settings["model"]}
        )
        journal = _emptied(stage)
        for key in (key for key in stage.manifest.selected if key in verdicts):
            if task := stage.task(key):
                outcome = task.conclude({OUTSIDE_VERDICT: [Reply(verdicts[key])]})
                status = "ok" if outcome.scores else "unparsed"
                journal.add_record(build_record(key, digest(verdicts[key]), status, outcome, {}, [], None))
        journal.compact()


def _copied(block: Block, journal: Journal, is_needed: bool) -> Block:
    """With its picture beside the results, so that they can be moved."""
    try:
        data = images.read_checked(Picture(block["image"])) if block["image"] else None
    except Failure:
        if is_needed:
            raise
        return block
    return block | {"image": journal.pictures.add(data)} if data else block
