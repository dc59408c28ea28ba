"""MuirBench's own wording. Its authors publish no script that asks a model, and so no sampling settings."""

from pathlib import Path

from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.benchmarks.question import Question
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part

REPOSITORY = Repository("muirbench/MuirBench", "840b85f", ("09d7067f857b",))
_FILE = "eval/utils/preprocess.py"


class MuirScript(Authors):
    answering = Prescribed({})

    def __init__(self, folder: Path) -> None:
        (self._prompt,) = (clone := Clone(folder, REPOSITORY)).read(_FILE, "create_prompt").values
        super().__init__(clone)

    def parts(self, question: Question) -> list[Part]:
        with self.clone.running(_FILE):
            text = str(self._prompt({"question": question.text, "options": list(question.options.values())}))
        return question.interleaved(text)
