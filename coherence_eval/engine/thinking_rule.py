"""Keeping the verdicts and pictures that were made of a reply as an earlier release read it.

The answers are always read anew. The rule belongs to each file that follows them, so a new judge sees no thinking.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.rules import LATEST, OLD, THINKING
from coherence_eval.benchmarks.thinking import rules_differ
from coherence_eval.engine.resuming import set_rules
from coherence_eval.engine.scoring import counted
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.files import Json, digest
from coherence_eval.problems import UsageError
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import Manifest, read_manifest, result_files_in
from coherence_eval.store.records import attempts_in, replies_of


def shown_prediction(split: Split, record: Json, rule: int) -> Any:
    """What the next phase gets of an answer. The record's own prediction may be an earlier release's."""
    if not (attempts := attempts_in(record)):
        return record["prediction"]
    benchmark, item = copy(split.benchmark), split.item(str(record["key"]))
    benchmark.rules = {**benchmark.rules, THINKING: rule}
    # The old rule takes the last attempt, which was judged, even if an earlier one has become readable.
    if rule == LATEST and len(attempts) > 1:
        attempts = counted(Task(benchmark.ask(item), None, lambda replies: benchmark.read(item, replies)), attempts)
    return benchmark.read(item, replies_of(attempts)).prediction


def keep_thinking_rule(splits: Sequence[Split], answers: Sequence[Stage], stages: Sequence[Stage]) -> None:
    """A file that is older than the rule is on the old one only if that matters to one of its items."""
    if THINKING not in stages[0].manifest.rules:
        return
    for split, before, stage in zip(splits, answers, stages, strict=True):
        records = (before.journal.record(key) for key in stage.journal.known_keys() if _is_answered(split, before, key))
        rule = stage.stored_rule(THINKING) or (OLD if any(_differs(split, one) for one in records) else LATEST)
        set_rules([stage], {THINKING: rule})
    if any(stage.manifest.rules[THINKING] == OLD for stage in stages):
        set_rules([stage for stage in stages if not stage.resumed], {THINKING: OLD})


def retie_followers(split: Split, answers: Stage, held: Mapping[Path, Journal]) -> None:
    """A record counts only while it names its answer's hash, which changes when the same reply is read anew."""
    if THINKING not in split.benchmark.rules:
        return
    for path in (path for folder in answers.path.parent.iterdir() for path in result_files_in(folder)):
        # A file that cannot be opened must not stop this run. Its own command ties it again.
        with suppress(UsageError, OSError):
            if (manifest := read_manifest(path)) and manifest.follows and manifest.followed_file(path) == answers.path:
                with nullcontext(held[path]) if path in held else Journal(path, answers.journal.dialect) as journal:
                    _retie(split, answers, journal, manifest)


def _retie(split: Split, answers: Stage, journal: Journal, manifest: Manifest) -> None:
    retied = []
    for key in (key for key in journal.stored if _is_answered(split, answers, key)):
        record, answer = journal.record(key), answers.journal.record(key)
        if record.get("answer_hash") != (answer_hash := digest(answer["prediction"])):
            shown = shown_prediction(split, answer, manifest.rules.get(THINKING, OLD))
            if record.get("answer_hash") == digest(shown) or _judged_alike(split, record, shown):
                retied.append(record | {"answer_hash": answer_hash})
    if retied:
        journal.begin()
        for record in retied:
            journal.add_record(record)
        journal.compact(manifest.selected)


def _judged_alike(split: Split, record: Json, shown: Any) -> bool:
    """Where a prediction holds more than the judge sees. Format 1 finds its replies by the hash that would be lost."""
    if split.benchmark.interleaved or not all("request_hash" in attempt for attempt in record["attempts"]):
        return False
    item = split.item(str(record["key"]))
    then, now = ([call.request for call in split.benchmark.judge(item, one)] for one in (record["prediction"], shown))
    return then == now


def _is_answered(split: Split, answers: Stage, key: str) -> bool:
    return key in split.entries and key in answers.journal.stored and answers.journal.stored[key].status != "failed"


def _differs(split: Split, record: Json) -> bool:
    attempts = attempts_in(record)
    suspect = len(attempts) > 1 or any(rules_differ(attempt["text"]) for attempt in attempts)
    return suspect and shown_prediction(split, record, OLD) != shown_prediction(split, record, LATEST)
