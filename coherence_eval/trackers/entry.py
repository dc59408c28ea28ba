"""What is logged in one go."""

from dataclasses import dataclass

from coherence_eval.files import digest

PROJECT = "coherence-eval"
"""Unless the tracker's own variable names another."""


@dataclass(frozen=True)
class Entry:
    run: str
    """The name of the tracker's run."""
    step: int
    metrics: dict[str, float]
    output_dir: str
    is_named: bool = False
    """The user chose the name, which then beats a variable that holds a run's id."""

    @property
    def run_id(self) -> str:
        """The same in every process, which is how their steps meet in one run."""
        return digest(self.run)[:16]
