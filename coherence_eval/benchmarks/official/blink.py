"""BLINK's own script for GPT-4V, and the prompt with which GPT-3.5 reads what its rules cannot."""

from collections.abc import Callable
from pathlib import Path

from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.benchmarks.question import Question
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part, Text

REPOSITORY = Repository("zeyofu/BLINK_Benchmark", "2d6a779", ("79c6501dd829", "6d8869a400f8"))
_SCRIPT, _MATCHER = "eval/test_benchmark.py", "eval/multiple_choice.py"
_TASKS_WITH_PEOPLE = ("Forensic_Detection", "Jigsaw", "Art_Style")


class BlinkScript(Authors):
    answering = Prescribed({"temperature": 0.0, "max_tokens": 1024, "images": "plain"})
    judging = Prescribed({"temperature": 0.0, "max_tokens": 2048}, judge="gpt-3.5")

    def __init__(self, folder: Path, prompt: Callable[[Question], str]) -> None:
        clone, self._prompt = Clone(folder, REPOSITORY), prompt
        (self._disclaimer,) = clone.read(_SCRIPT, "disclaimer").values
        (self._matching,) = clone.read(_MATCHER, "build_prompt").values
        super().__init__(clone)
        self.judge_wording = "upstream", clone.fingerprint(self.rubric(Question("", "", "a", {"A": "b"}, ()), "c"))

    def parts(self, question: Question) -> list[Part]:
        opening = self._disclaimer if question.details["task"] in _TASKS_WITH_PEOPLE else ""
        return [Text(f"{opening}{self._prompt(question)}"), *question.pictures.values()]

    def rubric(self, question: Question, response: str) -> str:
        # The script's last words before the options, which it puts together in a function that calls the API.
        asked = f"{question.text}\nSelect from the following choices"
        with self.clone.running(_MATCHER):
            return str(self._matching(asked, question.listed(), response))
