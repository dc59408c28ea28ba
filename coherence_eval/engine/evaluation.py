"""The result of a command that evaluates."""

from dataclasses import dataclass, field

from coherence_eval.engine.flat_metrics import flat_metrics
from coherence_eval.files import Json
from coherence_eval.store.run import Run


@dataclass
class Evaluation:
    """What `evaluate` returns."""

    runs: list[Run]
    """One for each variant that was asked for."""
    summaries: list[Json] = field(repr=False)
    """Each run's figures, as in summary.json."""
    stopped: str | None = None
    """Why the run was cut short, which a verdict is not. Running it again resumes it."""

    @property
    def summary(self) -> Json:
        return self.summaries[0]

    @property
    def metrics(self) -> dict[str, float]:
        """Every figure as a plain number, under keys such as coherence/exact and coherence/domain/NAME/exact."""
        return flat_metrics(self.runs, self.summaries)

    @property
    def complete(self) -> bool:
        return all(run.complete for run in self.runs)


def is_done(evaluation: Evaluation) -> bool:
    """Running it again would add nothing, which also holds after an early stop with a verdict."""
    sound = all(run.is_sound or (run.decision and run.decision.is_reached) for run in evaluation.runs)
    return sound and not evaluation.stopped
