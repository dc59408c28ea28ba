"""What a user asks of a table's look."""

from dataclasses import dataclass, field

from coherence_eval.analysis.published import Published


@dataclass(frozen=True)
class View:
    for_paper: bool = False
    """What is the same in every row goes into a footnote."""
    intervals: bool = True
    mark_best: bool = False
    published: Published = field(default_factory=Published)

    def title(self, subject: str) -> str:
        return f"{subject}, with 95% intervals" if self.intervals else subject
