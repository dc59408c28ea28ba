"""Replies that an earlier release read, and in which a draft was all that it found. They are not paid for again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from coherence_eval.benchmarks.base import Call
from coherence_eval.benchmarks.rules import LATEST, OLD, THINKING_REASKS
from coherence_eval.benchmarks.thinking import rules_differ
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.resuming import set_rules
from coherence_eval.engine.scoring import counted
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Reply
from coherence_eval.store.records import replies_of


@dataclass(frozen=True)
class _Sparing(Reasking):
    settled: frozenset[str] = frozenset()

    def is_due(self, call: Call, replies: Sequence[Reply], earlier_rounds: Mapping[str, int]) -> bool:
        return super().is_due(call, replies, earlier_rounds) and not (replies and replies[-1].text in self.settled)


def keep_reask_rule(stages: Sequence[Stage], reasking: Reasking) -> Reasking:
    settled: set[str] = set()
    for stage in stages:
        rule = stage.stored_rule(THINKING_REASKS)
        own = set() if rule == LATEST else set(_settled(stage, reasking, all_of_them=rule == OLD))
        set_rules([stage], {THINKING_REASKS: rule or (OLD if own else LATEST)})
        settled |= own
    return _Sparing(**vars(reasking), settled=frozenset(settled)) if settled else reasking


def _settled(stage: Stage, reasking: Reasking, all_of_them: bool) -> Iterator[str]:
    for key in stage.journal.known_keys() if reasking.times else ():
        record, attempts = stage.journal.recall(key)
        was_read = all_of_them or bool(record and record.get("status") == "ok")
        if task := stage.task(key) if key in stage.manifest.selected else None:
            calls = {call.name: call for call in task.calls}
            for name, replies in replies_of(counted(task, [one for one in attempts if one["call"] in calls])).items():
                if reasking.is_due(calls[name], replies, {}) and (was_read or rules_differ(replies[-1].text)):
                    yield replies[-1].text
