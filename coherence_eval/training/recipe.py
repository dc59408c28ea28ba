"""What an export is asked for, besides the options that it shares with `run`."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence_eval.config.options import Checked
from coherence_eval.problems import UsageError

MAX_SHUFFLES = 1000


@dataclass(frozen=True)
class Recipe(Checked):
    format: str
    exclude: Sequence[str] = ()
    shuffles: int | None = None
    validation: float = 0
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.validation >= 1:
            raise UsageError(f"--validation must be a share below 1, such as 0.1, not {self.validation:g}")
        if self.shuffles and self.shuffles > MAX_SHUFFLES:
            raise UsageError(f"--shuffles must be at most {MAX_SHUFFLES:,}, not {self.shuffles:,}")
