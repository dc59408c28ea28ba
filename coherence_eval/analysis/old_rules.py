"""The old rules that a run is on, with one that its manifest names only once it has been resumed."""

from coherence_eval.benchmarks.registry import BUILT_IN
from coherence_eval.benchmarks.rules import THINKING
from coherence_eval.benchmarks.thinking import rules_differ
from coherence_eval.store.records import attempts_in
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run


def old_rules(run: Run) -> list[str]:
    saw_thinking = any(_saw_thinking(*file.phases[:2]) for file in run.files if file.before)
    return sorted({*run.old_rules, *[THINKING] * saw_thinking})


def _saw_thinking(answers: ResultFile, following: ResultFile) -> bool:
    if THINKING in following.manifest.rules or following.manifest.benchmark_spec.lower() not in BUILT_IN:
        return False
    records = (answers.record(key) or {} for key in following.places)
    final = ({attempt["call"]: attempt["text"] for attempt in attempts_in(record)} for record in records)
    return any(rules_differ(text) for texts in final for text in texts.values())
