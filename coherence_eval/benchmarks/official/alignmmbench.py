"""AlignMMBench's own rubric and verdict parser. Its authors publish no code that answers."""

import re
from pathlib import Path

from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.config.official import Prescribed
from coherence_eval.files import Json

REPOSITORY = Repository("wuyuhang05/AlignMMBench", "96ae772", ("bb1cdb3edb49",))
# Their 4,096 tokens are for the prompt and the reply together.
JUDGING = Prescribed({"temperature": 0.0, "max_tokens": 2048}, judge="CritiqueVLM")

_MISSPELT = {"Descrpition": "Description"}
_VERDICT = re.compile(r'"Rating":\s*+(\d{1,15}),\s*+"Reason":\s*+(.*)')


class Rubric:
    def __init__(self, folder: Path) -> None:
        self.clone = clone = Clone(folder, REPOSITORY)
        prompts, kinds = clone.read("prompt.py", "CRITIC_PROMPT_ZHV2", "category_CN").values
        (self._history,) = clone.read("evaluate.py", "process_history").values
        with clone.running("prompt.py"):
            self._template = prompts["General"]
            self.task_notes = {_MISSPELT.get(task, task): prompts["Types"][kind] for task, kind in kinds.items()}
        turns = [{"user": "first", "assistant": "second"}] * 2
        samples = [self.text(turns, "question", task, "reference", "response") for task in sorted(self.task_notes)]
        self.wording = "upstream", clone.fingerprint(samples)

    def text(self, history: list[Json], question: str, task: str, reference: str, response: str) -> str:
        with self.clone.running("evaluate.py"):
            earlier = self._history(history)
        values = {"question": question, "questionType": task, "refAnswer": reference, "assistant": response}
        with self.clone.running("prompt.py"):
            return str(self._template.format(history=earlier, warnings=self.task_notes[task], **values).strip())


def read_verdict(text: str) -> tuple[float | None, str | None]:
    """A whole number of any size, and the reason's first line."""
    found = _VERDICT.search(text)
    return (float(found[1]), found[2].strip()) if found else (None, None)
