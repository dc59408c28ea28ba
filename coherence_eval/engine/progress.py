"""A phase's progress bar."""

from collections import deque
from typing import Self

from tqdm import tqdm

from coherence_eval.benchmarks.base import Metric
from coherence_eval.console import Console, bar_settings, say
from coherence_eval.files import Json


class Progress:
    """A bar with the scores of the items finished since it appeared. Only `draw` writes, and so only it can block."""

    def __init__(self, name: str, total: int, done: int, metrics: tuple[Metric, ...]) -> None:
        self._sums = dict.fromkeys([metric for metric in metrics if metric.headline][:2], (0.0, 0))
        self._done, self._failed, self._notes = done, 0, deque[str]()
        self._bar = tqdm(
            total=total, initial=done, miniters=1, dynamic_ncols=Console().isatty(), **bar_settings(name, "item")
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.draw()
        self._bar.close()

    def add(self, record: Json) -> None:
        self._done += 1
        self._failed += record["status"] == "failed"
        for metric, (total, count) in self._sums.items():
            if metric.name in record["scores"]:
                self._sums[metric] = total + record["scores"][metric.name], count + 1

    def note(self, text: str) -> None:
        self._notes.append(text)

    def draw(self) -> None:
        while self._notes:
            self._bar.clear()
            say(self._notes.popleft())
        shown = [f"{one.label} {one.show(total / count)}" for one, (total, count) in self._sums.items() if count]
        self._bar.set_postfix_str(", ".join(shown + [f"{self._failed} failed"] * bool(self._failed)), refresh=False)
        self._bar.update(self._done - self._bar.n)
