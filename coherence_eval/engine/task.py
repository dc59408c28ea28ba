"""What is asked about one item."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coherence_eval.benchmarks.base import Call, Outcome, Replies
from coherence_eval.data import images
from coherence_eval.files import digest
from coherence_eval.messages import Picture


@dataclass(frozen=True)
class Task:
    """One item's part in one phase."""

    calls: list[Call]
    basis: Any
    """Whatever else the record depends on, such as the right answer."""
    conclude: Callable[[Replies], Outcome]

    def hash(self) -> str:
        pictures = {picture for call in self.calls for picture in call.request.pictures}
        prints = {picture: images.fingerprint(picture) for picture in pictures}
        shown = [
            [[prints[part]] if isinstance(part, Picture) else part.text for part in call.request.parts]
            for call in self.calls
        ]
        return digest(self.basis, shown)
