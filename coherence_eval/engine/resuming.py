"""Whether a stored file may be added to, and under which rules."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.rules import JUDGE_PICTURES, LATEST, OLD, PICTURE_BYTES
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.engine.matching import answers
from coherence_eval.engine.neighbour import Neighbour
from coherence_eval.engine.stage import Stage
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import find_runs
from coherence_eval.store.manifest import SUFFIX, Manifest
from coherence_eval.store.settings import refuse_other_settings

_KEYS_TRIED = 50


def check_resumable(stage: Stage, keys: Collection[str] = ()) -> None:
    """One file must not mix two datasets, two settings or two wordings. `keys` are those of its data file."""
    journal, stored = stage.journal, stage.stored
    if not journal.holds_answers:
        return
    if stored:
        shared = [key for key in journal.known_keys() if key in keys][:_KEYS_TRIED]
        is_namesake = _is_namesake(stored, stage.manifest)
        is_other_file = is_namesake or stored.source != stage.manifest.source
        if is_other_file and not any(answers(journal, key, stage.task(key)) for key in shared):
            if is_namesake:
                raise UsageError(f"{stage.path} holds the answers for {stored.data}: rename one of the two data files")
            raise UsageError(f"{stage.path} holds the answers for {stored.source}: name another output file")
        refuse_other_settings(stage.path, stored, stage.manifest)
        if stored.official and not stage.manifest.official and not capabilities(stored.settings["model"]).imported:
            tag = "--judge-tag" if stored.by_judge else "--tag"
            raise UsageError(f"{stage.path} was made with --official: pass --official again, or use another {tag}")
    elif any(entry.status for entry in journal.stored.values()):
        raise UsageError(
            f"{stage.path} has lost its {SUFFIX}, which names its settings: restore it, or use another --tag"
        )
    foreign = [key for key in keys if key in journal.stored and journal.stored[key].status is None]
    if not stored and not foreign:
        raise UsageError(
            f"{stage.path} holds something other than answers to this data: use another --tag or output file"
        )
    for key in foreign:
        if task := stage.task(key):
            journal.dialect.check_resumable(stage.path, key, journal.record(key), task.calls)


def _is_namesake(stored: Manifest, wanted: Manifest) -> bool:
    """Where a file is a benchmark of its own, another file of its name is not a new version of it."""
    is_elsewhere = stored.data != wanted.data and Path(stored.data or "").exists()
    return bool(wanted.dataset) and is_elsewhere and not capabilities(wanted.runner).imported


def earlier_manifests(stages: Sequence[Stage], neighbours: Sequence[Neighbour] = ()) -> list[Manifest]:
    """Those of the run's files that hold replies, whose rules therefore bind it."""
    own = [stage.stored for stage in stages if stage.stored and stage.journal.holds_answers]
    return own + [neighbour.manifest for neighbour in neighbours if neighbour.holds_replies]


def keep_answer_rules(
    benchmark: Benchmark[Any], stages: Sequence[Stage], neighbours: Sequence[Neighbour], example: Path | None
) -> None:
    """Set the benchmark back to the rules that the run began with, or for a new run to those of `example`."""
    dialect, earlier = stages[0].journal.dialect, earlier_manifests(stages, neighbours)
    borrowed, shown = _example(benchmark, example, dialect) if example else (set(), iter(()))
    old = {name for manifest in earlier for name, version in manifest.rules.items() if version == OLD}
    if earlier and (borrowed - old) & benchmark.rules.keys():
        raise UsageError(f"{stages[0].path.parent} was started under different rules from {example}: use another --tag")
    if old := (old | borrowed) & benchmark.rules.keys():
        benchmark.rules = {**benchmark.rules, **dict.fromkeys(old, OLD)}
        benchmark.recall(shown)
        benchmark.recall(record for neighbour in neighbours for record in neighbour.records())
        benchmark.recall(stage.journal.record(key) for stage in stages for key in stage.journal.stored)
    set_rules(stages, dict(benchmark.rules))
    keep_picture_rule(stages, earlier, not earlier and PICTURE_BYTES in borrowed)


def keep_picture_rule(stages: Sequence[Stage], earlier: Sequence[Manifest], borrowed: bool = False) -> None:
    old = borrowed or any(manifest.rules.get(PICTURE_BYTES) == OLD for manifest in earlier)
    if any(one.format_version == 1 and not one.is_built_in for one in earlier):
        tasks = (stage.task(key) for stage in stages for key in stage.manifest.selected)
        old = old or any(picture.data is not None for task in tasks if task for picture in task.pictures)
    set_rules(stages, {PICTURE_BYTES: OLD if old else LATEST})


def keep_judge_rule(judge: Model, options: Options, stages: Sequence[Stage], earlier: Sequence[Manifest]) -> Model:
    """The judge, shown pictures in the way that its stored verdicts were, wherever it is now."""
    old, modes = False, (options.transport.image_url_mode, "data_uri")
    stored = next((manifest for manifest in earlier if manifest.settings.get("image_url_mode") in modes), None)
    if stored and options.judging.judge_image_url_mode is None:
        mode = stored.settings["image_url_mode"]
        old = mode not in (judge.transport.image_url_mode, "data_uri")
        judge = replace(judge, transport=replace(judge.transport, image_url_mode=mode))
        for stage in stages:
            stage.manifest = replace(stage.manifest, settings=stage.manifest.settings | {"image_url_mode": mode})
    set_rules(stages, {JUDGE_PICTURES: OLD if old else LATEST})
    return judge


def set_rules(stages: Sequence[Stage], rules: dict[str, int]) -> None:
    for stage in stages:
        stage.manifest = replace(stage.manifest, rules=stage.manifest.rules | rules)


def _example(benchmark: Benchmark[Any], results: Path, dialect: Dialect) -> tuple[set[str], Iterator[Json]]:
    """The old rules of the results' runs of this task, and the records that were made under them."""
    task = benchmark.name, benchmark.variant
    runs = [run for run in find_runs([results], dialect) if (run.manifest.benchmark, run.manifest.variant) == task]
    if not runs:
        raise UsageError(f"{results} holds no run of {' '.join(task).strip()}: name one with --rules-from")
    runs = [run for run in runs if run.old_rules and run.manifest.phase == "answer"]
    return {name for run in runs for name in run.old_rules}, (record for run in runs for record in run.records())
