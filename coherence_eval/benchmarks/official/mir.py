"""MIR's own difficulty sampler, which is the only code that its authors publish for asking a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part, Picture, Text

REPOSITORY = Repository("Shelly-coder239/MIRBench", "f75c1fb", ("975d15b4234e",))
SAMPLES = 10
# The paper names a judge, but neither its prompt nor its settings.
JUDGING = Prescribed({"temperature": 0.0, "max_tokens": 2048}, reasks=2, judge="GPT")

_FILE = "vlm_infer.py"
_SAMPLING = {"temperature": 0.7, "top_p": 0.8, "max_tokens": 512, "extra_body": {"repetition_penalty": 1.05}}


class Sampler:
    def __init__(self, folder: Path) -> None:
        self.clone = clone = Clone(folder, REPOSITORY)
        self._messages, least, most = clone.read(_FILE, "create_messages", "MIN_PIXELS", "MAX_PIXELS").values
        self.answering = Prescribed(_SAMPLING | {"images": "qwen", "min_pixels": least, "max_pixels": most})
        samples = [self.parts("a <image> b <image>", [Picture("c")], options) for options in (["d"], {"A": "é"})]
        shown = [[part.text if isinstance(part, Text) else None for part in parts] for parts in samples]
        self.wording = "upstream", clone.fingerprint(shown, least, most)

    def parts(self, question: str, pictures: list[Picture], options: list[Any] | Mapping[str, Any]) -> list[Part]:
        by_path = {picture.path: picture for picture in pictures}
        with self.clone.running(_FILE):
            (message,) = self._messages(question, [picture.path for picture in pictures], options)
            return [Text(one["text"]) if one["type"] == "text" else by_path[one["image"]] for one in message["content"]]
