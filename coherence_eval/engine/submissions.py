"""Writing the file that a benchmark's authors score, for a split whose answers only they have."""

from collections.abc import Sequence
from pathlib import Path

from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.console import say
from coherence_eval.engine.split import Split
from coherence_eval.files import write_atomically
from coherence_eval.problems import several
from coherence_eval.store.run import Run


def write_submission(run: Run, splits: Sequence[Split]) -> None:
    if not isinstance(benchmark := splits[0].benchmark, TableBenchmark) or not benchmark.may_need_submission:
        return
    own = [split for split in splits if benchmark.dataset_of(split.source) == run.manifest.dataset]
    items = (split.item(key) for split in own for key in split.entries)
    predictions = {record["key"]: record["prediction"] for record in run.records() if record["status"] not in UNSEEN}
    if not (own and predictions and (found := benchmark.submission(predictions, items))):
        return
    suffix, content = found
    path = run.files[0].path.with_name("_".join(filter(None, (run.manifest.dataset, f"submission{suffix}"))))
    write_atomically(path, [content])
    domains = {Path(file.manifest.data or "").parent.name for file in run.files} & {*benchmark.domain_folders}
    gaps = {
        "item": len({key for split in own for key in split.entries} - predictions.keys()),
        "invalid row": sum(file.manifest.invalid_rows for file in run.files),
        "domain": len(benchmark.domain_folders) - len(domains) if domains else 0,
    }
    lacking = " and ".join(several(count, name) for name, count in gaps.items() if count)
    say(f"The file to submit is {path}." + f" It lacks {lacking}." * bool(lacking))
