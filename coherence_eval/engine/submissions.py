"""Writing the file that a benchmark's authors score, for a split whose answers only they have."""

from collections.abc import Sequence

from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.console import say
from coherence_eval.engine.split import Split
from coherence_eval.files import write_atomically
from coherence_eval.store.run import Run


def write_submission(run: Run, splits: Sequence[Split]) -> None:
    if not isinstance(benchmark := splits[0].benchmark, TableBenchmark):
        return
    own = [split for split in splits if benchmark.dataset_of(split.source) == run.manifest.dataset]
    items = (split.item(key) for split in own for key in split.entries)
    predictions = {record["key"]: record["prediction"] for record in run.records() if record["status"] not in UNSEEN}
    if not (own and predictions and (found := benchmark.submission(predictions, items))):
        return
    suffix, content = found
    path = run.files[0].path.with_name("_".join(filter(None, (run.manifest.dataset, f"submission{suffix}"))))
    write_atomically(path, [content])
    lacking = len({key for split in own for key in split.entries} - predictions.keys()) + len(own[0].dataset.faults)
    say(f"The file to submit is {path}." + f" It lacks {lacking:,} of the data's items." * bool(lacking))
