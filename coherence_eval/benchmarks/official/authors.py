"""What a multiple-choice benchmark's own code settles."""

from abc import ABC, abstractmethod

from coherence_eval.benchmarks.official.clone import Clone
from coherence_eval.benchmarks.question import Question
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part, Picture, Text

_PICTURES = {1: Picture("1"), 2: Picture("2")}
_SAMPLES = (
    Question(
        "", "", "a <image 2>", {"A": "b", "B": "<image 1>"}, (), _PICTURES, details={"task": "Jigsaw", "prompt": "d"}
    ),
    Question("", "", "c", {}, (), details={"task": "Counting", "prompt": "e"}),
)


class Authors(ABC):
    answering: Prescribed
    judging = Prescribed({"temperature": 0.0, "max_tokens": 2048}, reasks=2)
    """Ours, where they have no judge."""
    judge_wording: tuple[str, str] | None = None

    def __init__(self, clone: Clone) -> None:
        """Call it once `parts` works."""
        self.clone = clone
        shown = [[part.text if isinstance(part, Text) else part.path for part in self.parts(one)] for one in _SAMPLES]
        self.wording = "upstream", clone.fingerprint(shown)

    @abstractmethod
    def parts(self, question: Question) -> list[Part]: ...

    def rubric(self, question: Question, response: str) -> str | None:
        return None
