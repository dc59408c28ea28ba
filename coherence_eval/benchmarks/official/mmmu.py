"""MMMU's and MMMU-Pro's own wording and layout, which are in one repository."""

from pathlib import Path

from coherence_eval.benchmarks.official.authors import Authors
from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.benchmarks.question import MARKER, Question
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part, Text

_WORDINGS = ("04016532bc56", "9d5ddf8f4df6", "0673dfd69d95", "244efb166e92", "fb83137d26ab")
REPOSITORY = Repository("MMMU-Benchmark/MMMU", "bb0b95a", _WORDINGS)
_CONFIG, _PROMPTS = "mmmu/configs/llava1.5.yaml", "mmmu-pro/prompts.yaml"


class LlavaScript(Authors):
    """MMMU's only script. It sends the first picture alone, and leaves the markers in the text."""

    answering = Prescribed({"temperature": 0.0, "max_tokens": 128, "images": "plain"})

    def __init__(self, folder: Path) -> None:
        config = (clone := Clone(folder, REPOSITORY)).read_yaml(_CONFIG)
        with clone.running(_CONFIG):
            names = ("task_instructions", "multi_choice_example_format", "short_ans_example_format")
            (self._instructions,), (self._with_options,), (self._open,) = (config[name] for name in names)
        super().__init__(clone)

    def parts(self, question: Question) -> list[Part]:
        with self.clone.running(_CONFIG):
            text = (self._with_options if question.options else self._open).format(
                question.text, f"{question.listed()}\n"
            )
            text = f"{self._instructions.strip()}\n\n{text}" if self._instructions else text
        return [*(picture for number, picture in question.pictures.items() if number == 1), Text(text)]


class GptScript(Authors):
    """MMMU-Pro's script for GPT models. It sends the text, and then a picture for each marker."""

    answering = Prescribed(
        {"omit_temperature": True, "max_tokens": 4096, "images": "plain"}, locally={"omit_temperature": False}
    )

    def __init__(self, folder: Path, mode: str, is_vision: bool) -> None:
        prompts, self._is_vision = (clone := Clone(folder, REPOSITORY)).read_yaml(_PROMPTS), is_vision
        with clone.running(_PROMPTS):
            self._instruction = str(prompts[mode]["vision" if is_vision else "standard"])
        super().__init__(clone)

    def parts(self, question: Question) -> list[Part]:
        if self._is_vision:
            return [Text(self._instruction), *question.pictures.values()]
        text = "\n".join((question.text, question.listed("{}. {}"), self._instruction))
        pictures = (question.pictures[number] for number in question.markers if number in question.pictures)
        return [Text(MARKER.sub("<image>", text)), *pictures]
