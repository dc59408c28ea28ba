"""What a run against a baseline found."""

from dataclasses import dataclass
from typing import Literal

from coherence_eval.benchmarks.base import Metric

Verdict = Literal["better", "worse", "within_margin", "undecided"]


@dataclass(frozen=True, kw_only=True)
class Decision:
    verdict: Verdict
    items: int
    """How many of the planned order it rests on."""
    metric: str
    interval: tuple[float, float]
    """Anytime-valid at 95%, for this run's score less the baseline's, on the scale of the stored scores."""
    baseline: str
    population: int
    """The selected items, of which the verdict speaks."""
    mean_over: str
    """items, parts, or the grouping whose means are averaged."""
    margin: float | None = None
    unpaired: int = 0
    """Those among `items` that one side has no score for."""

    @property
    def is_reached(self) -> bool:
        return self.verdict != "undecided"

    def sentences(self, metric: Metric) -> list[str]:
        scale, digits = (100, 1) if metric.percent else (1, 2)
        finding = {
            "better": "better than",
            "worse": "worse than",
            "within_margin": f"within {scale * self.margin:g} points of" if self.margin else "level with",
            "undecided": "undecided against",
        }[self.verdict]
        mean = "the mean of its parts" if self.mean_over == "parts" else f"the mean over {self.mean_over.rstrip('s')}s"
        low, high = (f"{scale * end:+.{digits}f}" for end in self.interval)
        lines = [
            f"Decision: {finding} {self.baseline} on {metric.label} ({mean}), after {self.items:,} items.",
            f"The difference on these {self.population:,} items is {low} to {high} points (95%, anytime-valid). "
            "The interval applies to these items only, and not to others like them.",
        ]
        if self.unpaired:
            lines.append(
                f"{self.unpaired:,} of the items lack a score in one of the runs. "
                "The verdict holds no matter what a failed item would have scored, "
                "and an item without a readable verdict is left out of a judge's mean."
            )
        return lines
