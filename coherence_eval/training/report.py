"""What an export wrote, and what it left out."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from coherence_eval.data.dataset import Entry
from coherence_eval.data.readers import Fault
from coherence_eval.files import Json
from coherence_eval.problems import several
from coherence_eval.training.evaluation_sets import Overlap
from coherence_eval.training.folder import REPORT_NAME
from coherence_eval.training.formats import FORMATS
from coherence_eval.training.recipe import Recipe

_EXAMPLES = 5
_HEADROOM, _ROUND_TO = 1.25, 1024


@dataclass
class Report:
    recipe: Recipe
    selected: int
    invalid: list[Fault]
    compared_with: int = 0
    """The number of evaluation items."""
    not_compared: list[Fault] = field(default_factory=list)
    """What could not be read in the evaluation sets."""
    excluded: list[tuple[Entry, Overlap]] = field(default_factory=list)
    rows: dict[str, int] = field(default_factory=dict)
    """By the file's name."""
    longest: tuple[int, str] = (0, "")
    """The most tokens in a prompt, by estimate, and its item."""

    def as_json(self) -> Json:
        return {
            "rows": self.rows,
            "longest_prompt": {"estimated_tokens": self.longest[0], "id": self.longest[1]},
            "excluded": [
                {"domain": entry.source.name, "id": entry.key, "shares": overlap.shares, "with": overlap.item}
                for entry, overlap in self.excluded
            ],
            "invalid": list(map(str, self.invalid)),
            "not_compared": list(map(str, self.not_compared)),
        }

    def summary(self, output: Path) -> list[str]:
        tokens, item = self.longest
        return [
            *(f"Wrote {several(count, 'row')} to {output / name}" for name, count in self.rows.items()),
            self._exclusions(),
            f"Longest prompt: about {tokens:,} tokens ({item}), depending on the model. --max-pixels lowers it.",
            FORMATS[self.recipe.format].advice.format(math.ceil(tokens * _HEADROOM / _ROUND_TO) * _ROUND_TO),
            f"The settings and every omission are listed in {output / REPORT_NAME}",
        ]

    def warnings(self) -> list[str]:
        return [
            *_section("Left out as invalid", self.invalid),
            *_section("Unreadable in an evaluation set, and so not compared", self.not_compared),
        ]

    def _exclusions(self) -> str:
        if not self.recipe.exclude:
            return "The items were not compared with an evaluation set: --exclude DATA does that."
        shared = Counter(overlap.shares for _, overlap in self.excluded)
        kinds = f": {shared['article']:,} by the article, {shared['picture']:,} by a picture alone" if shared else ""
        known = several(self.compared_with, "evaluation item")
        return f"Excluded {shared.total():,} of {several(self.selected, 'item')} for overlap with {known}{kinds}."


def _section(heading: str, faults: list[Fault]) -> list[str]:
    more = [f"  and {len(faults) - _EXAMPLES:,} more"] if len(faults) > _EXAMPLES else []
    return [f"{heading} ({len(faults):,}):", *(f"  {fault}" for fault in faults[:_EXAMPLES]), *more] if faults else []
