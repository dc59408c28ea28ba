"""Whether a baseline's items are these, and do not merely share their ids."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from coherence_eval.benchmarks.rules import THINKING
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.files import Json, digest
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

_AT_ONCE = 256


def require_same_items(baseline: Run, splits: Sequence[Split], answers: Sequence[Stage]) -> bool:
    """Returns whether every request could be compared, which takes a baseline that was asked in the same words."""
    files = {(row.source, row.key): file for file in baseline.files for row in file.rows}
    thorough = True
    with ThreadPoolExecutor(8) as pool:
        for split, stage in zip(splits, answers, strict=True):
            keys = iter(stage.manifest.selected)
            while tasks := {key: task for key in islice(keys, _AT_ONCE) if (task := stage.task(key))}:
                homes = {key: files[split.source.name, key] for key in tasks}
                alike = [key for key in tasks if _asked_alike(homes[key].phases[0].manifest, stage.manifest)]
                hashes = dict(zip(alike, pool.map(Task.hashes, map(tasks.__getitem__, alike)), strict=True))
                for key, task in tasks.items():
                    record = homes[key].phases[0].record(key) or {}
                    if key in hashes and (stored := record.get("item_hash")):
                        same = stored == hashes[key].item or stored in task.format_1_hashes(hashes[key], record)
                    else:
                        same, thorough = _same_title(task, record), False
                    if not (same and _same_answer(task, record) and _judged_alike(split, key, homes[key])):
                        raise _refusal(baseline, split, key)
    return thorough


def _asked_alike(theirs: Manifest, ours: Manifest) -> bool:
    words = [(one.settings.get("prompt"), bool(one.benchmark_options.get("own_pictures"))) for one in (theirs, ours)]
    return words[0] == words[1] and not capabilities(theirs.runner).imported


def _same_title(task: Task, record: Json) -> bool:
    title = task.conclude({}).fields.get("title") if record.get("title") else None
    return not title or str(title) == str(record["title"])


def _same_answer(task: Task, record: Json) -> bool:
    answer = task.conclude({}).fields.get("answer") if "answer" in record else None
    return answer is None or answer == record["answer"] or digest(answer) == digest(record["answer"])


def _judged_alike(split: Split, key: str, file: ResultFile) -> bool:
    """A reference answer may be in the judge's request alone."""
    record = file.record(key) or {}
    if not (file.manifest.by_judge and file.before and (asked := record.get("raw_input"))):
        return True
    # Under this rule the judge may be shown something other than the stored answer, and its own record has that.
    answer = record if THINKING in split.benchmark.rules else file.before.record(key) or {}
    calls = split.benchmark.judge(split.item(key), answer["prediction"])
    return [call.request.text for call in calls[:1]] == [asked["prompt"]]


def _refusal(baseline: Run, split: Split, key: str) -> UsageError:
    old = set(baseline.old_rules) & (split.benchmark.rules.keys() - {THINKING})
    remedy = "pass the baseline to --rules-from, under a new --tag" if old else "run the baseline again on this data"
    return UsageError(
        f"item {key} of {split.source.name} has other content or another answer than it has in the baseline "
        f"{baseline.label}: {remedy}"
    )
