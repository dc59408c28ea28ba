"""A phase's progress bar."""

import sys

from tqdm import tqdm

from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import Json


class Progress:
    """A bar with the scores of the items finished since it appeared."""

    def __init__(self, name: str, total: int, done: int, metrics: tuple[Metric, ...]) -> None:
        self._metrics = [metric for metric in metrics if metric.headline][:2]
        self._sums = {metric.name: [0.0, 0] for metric in self._metrics}
        self._failed = 0
        self._bar = tqdm(
            desc=name, total=total, initial=done, unit="item", mininterval=0.2 if sys.stderr.isatty() else 15
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, record: Json) -> None:
        self._failed += record["status"] == "failed"
        shown = []
        for metric in self._metrics:
            tally = self._sums[metric.name]
            if metric.name in record["scores"]:
                tally[:] = tally[0] + record["scores"][metric.name], tally[1] + 1
            if tally[1]:
                shown.append(f"{metric.label} {metric.show(tally[0] / tally[1])}")
        self._bar.set_postfix_str(", ".join(shown + [f"{self._failed} failed"] * bool(self._failed)), refresh=False)
        self._bar.update()
