"""MMIE's own rubrics and verdict parser. Its authors publish no code that answers."""

import re
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path

from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.config.official import Prescribed
from coherence_eval.messages import Part, Picture, Text

REPOSITORY = Repository("Lillianwei-h/MMIE", "eb0fd6e", ("f739b0d4cdc8",))
JUDGING = Prescribed({"temperature": 0.0, "max_tokens": 1024, "images": "plain"}, judge="MMIE-Score")
CATEGORIES = ("SA", "PBL", "MSR")

Shown = tuple[str | None, Picture | None]
"""A block. An empty text still takes a line, and None does not."""

# Unguessable, so that an answer's own "<image>" stays text.
_MARK = secrets.token_hex(16)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Rubric:
    def __init__(self, folder: Path) -> None:
        self.clone = Clone(folder, REPOSITORY)
        (self._template_for,) = self.clone.read("prompts.py", "get_prompt").values
        samples = [self.parts(name, [("question", None)], [("answer", None)], "reference")[0] for name in CATEGORIES]
        self.wording = "upstream", self.clone.fingerprint([part.text for part in samples if isinstance(part, Text)])

    def parts(self, item_id: str, question: Sequence[Shown], answer: Sequence[Shown], right: str | None) -> list[Part]:
        pictures: list[Picture] = []
        texts = {"question": _written(question, pictures), "answer": _written(answer, pictures)}
        with self.clone.running("prompts.py"):
            first, *rest = self._template_for(item_id).format(**texts, gt_answer=right).split(_MARK)
            parts: list[Part] = [Text(first)]
            for picture, text in zip(pictures, rest, strict=True):
                parts += [picture, Text(text)]
        return parts


def read_score(feedback: str, top: int) -> int | None:
    """The first number after the first heading, rounded half to even."""
    found = _NUMBER.search(feedback.partition("### Score")[2])
    score = round(float(found[0]), 0) if found else -1
    return int(score) if 0 <= score <= top else None


def _written(blocks: Iterable[Shown], pictures: list[Picture]) -> str:
    """Adds the blocks' pictures to `pictures`, which numbers them."""
    lines = []
    for text, picture in blocks:
        lines += [] if text is None else [text]
        if picture:
            lines.append(f"Image-{len(pictures)}: {_MARK}")
            pictures.append(picture)
    return "".join(f"{line}\n" for line in lines)
