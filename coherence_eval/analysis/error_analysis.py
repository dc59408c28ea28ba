"""A judge's account of every miss: one more phase over stored results."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from coherence_eval.analysis.earlier_verdicts import find_verdict_files, point_at, reuse_verdicts
from coherence_eval.analysis.item_finder import ItemFinder
from coherence_eval.analysis.miss_sample import sample_misses
from coherence_eval.benchmarks.base import Outcome, Replies, last_text
from coherence_eval.benchmarks.coherence.items import PLACEHOLDER
from coherence_eval.benchmarks.coherence.verdicts import EXPLAINED_TASK, ErrorRubric
from coherence_eval.benchmarks.rules import CANDIDATE_LIMIT, OLD
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options, ignored
from coherence_eval.config.presets import VARIABLES, environment
from coherence_eval.config.roles import judge_model
from coherence_eval.console import say
from coherence_eval.engine.batches.checks import check_batch_flags
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.layout import model_tag
from coherence_eval.engine.official import judged_officially, under_official
from coherence_eval.engine.phase import run_phase
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.resuming import check_resumable, earlier_manifests, keep_judge_rule
from coherence_eval.engine.settled_replies import keep_reask_rule
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.files import Json, absolute, safe_name
from coherence_eval.messages import Picture
from coherence_eval.problems import RunStopped, UsageError
from coherence_eval.runners.registry import check_model
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import FORMAT_VERSION, Manifest, library_versions
from coherence_eval.store.protocol import OURS
from coherence_eval.store.result_file import ResultFile, read_result_file
from coherence_eval.store.run import Run
from coherence_eval.store.settings import answer_settings, differing_setting, prompt_setting
from coherence_eval.upstream.error_files import Analysis, Judged, misses_of
from coherence_eval.upstream.published_harness import PublishedHarness
from coherence_eval.upstream.results import stored_picture


@dataclass(frozen=True)
class Scope:
    data: Path | None = None
    most_cases: int | None = None
    most_pictures: int | None = None
    """Misses with more are skipped, before `most_cases` are counted."""
    template: Path | None = None
    clone: Path | None = None
    """Of the published harness, whose protocol to follow."""
    sample: int | None = None
    """The size of a sample across models and domains."""


def judge_misses(runs: Sequence[Run], folder: Path, options: Options, scope: Scope) -> Analysis:
    judge, budget = judge_model(options), Budget(options.caps)
    assert judge is not None
    runs = [run for run in runs if run.task == EXPLAINED_TASK]
    if not runs:
        raise UsageError(
            "a judge explains misses of the full COHERENCE task only: name results that include a run of that task"
        )
    check_model(judge)
    check_batch_flags(options)
    budget.require_prices(judge)
    rubric, reasking = ErrorRubric(scope.template, scope.clone), Reasking(options.judging.judge_reasks)
    judge, reasking = under_official(judge, reasking, rubric.official, options.presets.given)
    verdicts = absolute(folder) / "verdicts"
    tag = safe_name(options.judging.judge_tag or model_tag(judge, verdicts))
    room, stopped, stages = scope.most_cases, None, []
    sample = sample_misses(runs, scope.sample) if scope.sample else None
    say(*options.overrides(), *rubric.official.notes if rubric.official else ())
    if environment(*VARIABLES["upstream_prompts"]) and not scope.clone:
        say(ignored("upstream_prompts", "the error judge takes the authors' wording from --official"))
    with ExitStack() as locks:
        files = [(run, file) for run in runs for file in run.files]
        paths = (verdicts / tag / safe_name(run.label) / f"{file.path.stem}_verdicts.jsonl" for run, file in files)
        journals = [locks.enter_context(Journal(path, PublishedHarness())) for path in paths]
        hides = any(_hid_pictures(file, one, scope) for (_, file), one in zip(files, journals, strict=True))
        cases = {run.label: _Cases(run, rubric, scope, options.selection.images_root, hides) for run in runs}
        for (run, file), journal in zip(files, journals, strict=True):
            keys = misses_of(file, None if hides else scope.most_pictures)
            keys = [key for key in keys if sample is None or (file.path, key) in sample][:room]
            room = None if room is None else room - len(keys)
            stages.append(cases[run.label].stage(file, keys, judge, journal))
        judge = _resume(stages, judge, options, folder, tag, [file.path.parent for _, file in files])
        for stage in stages:
            budget.include(stage.journal, judge.prices)
        try:
            run_phase(stages, judge, keep_reask_rule(stages, reasking), budget)
        except RunStopped as reason:
            stopped = str(reason)
    read = (read_result_file(stage.path, PublishedHarness()) for stage in stages)
    judged = [Judged(run, file, found) for (run, file), found in zip(files, read, strict=True)]
    return Analysis(judged, stopped, reasking.times, scope.most_cases, scope.most_pictures, scope.sample)


def _hid_pictures(file: ResultFile, journal: Journal, scope: Scope) -> bool:
    """Under the old rule, a miss with too many pictures was judged on the first few."""
    sizes = {row.key: len(row.answer) for row in file.rows if scope.most_pictures and row.answer}
    large = (key for key in journal.stored if sizes.get(key, 0) > (scope.most_pictures or 0))
    return any(len(journal.record(key)["raw_input"]["images"]) == scope.most_pictures for key in large)


def _resume(stages: list[Stage], judge: Model, options: Options, folder: Path, tag: str, results: list[Path]) -> Model:
    """Gather the verdicts that exist already. Returns the judge under the rule that they were given under."""
    elsewhere = find_verdict_files(results, folder, tag)
    # Verdicts elsewhere bind only if they are on these runs, and differ in nothing but how pictures were sent.
    wanted = replace(stages[0].manifest, settings={**stages[0].manifest.settings})
    wanted.settings.pop("image_url_mode", None)
    tags = {stage.manifest.tag for stage in stages}
    alike = [
        manifest
        for path, manifest in elsewhere.items()
        if manifest.tag in tags
        and not differing_setting(manifest, wanted)
        and ((found := read_result_file(path, PublishedHarness())).usage.replies or found.held)
    ]
    judge = keep_judge_rule(judge, options, stages, earlier_manifests(stages) or alike)
    for stage in stages:
        check_resumable(stage)
    for stage in stages:
        stage.begin()
    point_at(folder, results)
    reuse_verdicts(stages, elsewhere)
    return judge


class _Cases:
    def __init__(self, run: Run, rubric: ErrorRubric, scope: Scope, images_root: Path | None, hides: bool) -> None:
        self._run, self._rubric, self._images_root = run, rubric, images_root
        self._finder = ItemFinder(run, scope.data, images_root)
        self._most_shown = scope.most_pictures if hides else None

    def stage(self, file: ResultFile, keys: list[str], judge: Model, journal: Journal) -> Stage:
        def task(key: str) -> Task:
            record = file.record(key) or {}
            prompt, pictures = self._shown(file, key, record)
            return Task([self._rubric.call(prompt, record, pictures, self._most_shown)], None, self._conclude)

        first = [picture for key in keys[:5] for picture in task(key).calls[0].request.pictures]
        if keys and not any(os.path.exists(picture.path) for picture in first):
            raise UsageError(f"cannot find the pictures of {file.path}: name the dataset with --data, or IMAGES_ROOT")
        manifest: Manifest = replace(
            file.manifest,
            format_version=FORMAT_VERSION,
            rules={CANDIDATE_LIMIT: OLD} if self._most_shown else {},
            official=judged_officially(judge, self._run.protocol.name == OURS),
            not_applied=(),
            phase="errors",
            settings=answer_settings(judge) | prompt_setting(self._rubric.wording),
            wording=self._rubric.wording[0],
            prices=judge.prices,
            metrics=(),
            libraries=library_versions(),
            invalid_rows=0,
            selected={key: file.manifest.selected[key] for key in keys},
        )
        return Stage(journal, manifest, task)

    def _shown(self, file: ResultFile, key: str, record: Json) -> tuple[str, list[Picture]]:
        """The prompt as stored, and the pictures from the dataset if it is at hand."""
        asked = record.get("raw_input") or {}
        prompt, item = asked.get("prompt") or "", self._finder.find(file.manifest.source, key)
        if item is None or item.gold != record["answer"]:
            return prompt, [stored_picture(file.path, path, self._images_root) for path in asked.get("images") or ()]
        return prompt if PLACEHOLDER in prompt else item.content.text, list(item.content.board.candidates)

    def _conclude(self, replies: Replies) -> Outcome:
        verdict = self._rubric.read(last_text(replies, "verdict"))
        return Outcome(asdict(verdict) if verdict else None)
