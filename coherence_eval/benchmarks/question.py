"""One row of a multiple-choice file, and the places of its pictures."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from string import ascii_uppercase

from coherence_eval.benchmarks.interleaving import IMAGE_TAG
from coherence_eval.messages import Part, Picture, Text

MARKER = re.compile(r"<image ([0-9]{1,4})>")
_NAMES_OPTIONS = re.compile(
    r"\b[A-J]\)?(?:,| and| or| nor| ?&|和|与|或) ?\(?[A-J]\b|[Ss]ame as \(?[A-J]\b|(?i:\b(?:the|all) above\W*$)|^以上"
)


@dataclass(frozen=True)
class Question:
    key: str
    place: str
    """Its file and line."""
    text: str
    options: dict[str, str]
    """By letter. An open question has none."""
    answers: tuple[str, ...]
    """Any of them is right. There are none where the authors withhold them."""
    pictures: Mapping[int, Picture] = field(default_factory=dict)
    """By the number of their marker."""
    split: tuple[str, str] = ("", "")
    """Its file, and its split within that. A split has answers throughout, or none."""
    details: Mapping[str, str] = field(default_factory=dict)
    """Whatever else its benchmark needs."""

    @property
    def where(self) -> str:
        return f"{self.place} ({self.key})"

    @property
    def texts(self) -> tuple[str, ...]:
        return self.text, *self.options.values()

    @property
    def markers(self) -> list[int]:
        return [int(number) for text in self.texts for number in MARKER.findall(text)]

    @property
    def lacks_pictures(self) -> bool:
        tags = (tag for text in self.texts for tag in IMAGE_TAG.findall(text))
        return any(not tag or int(tag) not in self.pictures for tag in tags)

    @property
    def can_rotate(self) -> bool:
        """An option such as "Both A and B" or "None of the above" would change its meaning."""
        return len(self.options) > 1 and not any(map(_NAMES_OPTIONS.search, self.options.values()))

    @property
    def shown(self) -> list[Part]:
        return self.interleaved(f"{self.text}\n{self.listed()}")

    def listed(self, line: str = "({}) {}") -> str:
        return "\n".join(line.format(*option) for option in self.options.items())

    def numbered(self) -> "Question":
        """With every marker that has a picture written as <image N>. A bare one takes the next picture."""
        if not (tags := IMAGE_TAG.findall(" ".join(self.texts))):
            return self
        numbers = {int(tag) for tag in tags if tag}
        shift = int(0 in numbers)
        free = (number for number in self.pictures if number - shift not in numbers)

        def marker(found: re.Match[str]) -> str:
            number = int(found[1]) + shift if found[1] else next(free, None)
            return f"<image {number}>" if number in self.pictures else found[0]

        return self._rewritten(partial(IMAGE_TAG.sub, marker))

    def rotated(self, steps: int) -> "Question":
        """The letters stay, and each option moves up by this many."""
        origins = self.origins(steps)
        moved = {origin: letter for letter, origin in origins.items()}
        options = {letter: self.options[origin] for letter, origin in origins.items()}
        return replace(self, options=options, answers=tuple(moved.get(answer, answer) for answer in self.answers))

    def origins(self, steps: int) -> dict[str, str]:
        """For each letter after a rotation, the one that its option had before."""
        letters = list(self.options)
        return dict(zip(letters, letters[steps:] + letters[:steps], strict=True))

    def without_pictures(self) -> "Question":
        return replace(self._rewritten(partial(MARKER.sub, r"[picture \1]")), pictures={})

    def interleaved(self, prompt: str) -> list[Part]:
        """The prompt with a picture at each marker, after the pictures that have none."""
        parts: list[Part] = []
        placed, start = set(), 0
        for found in MARKER.finditer(prompt):
            if (number := int(found[1])) in self.pictures:
                parts += [Text(prompt[start : found.start()]), self.pictures[number]]
                placed.add(number)
                start = found.end()
        unplaced = (picture for number, picture in self.pictures.items() if number not in placed)
        everything = (*unplaced, *parts, Text(prompt[start:]))
        return [part for part in everything if isinstance(part, Picture) or part.text.strip()]

    def _rewritten(self, change: Callable[[str], str]) -> "Question":
        text, *options = map(change, self.texts)
        return replace(self, text=text, options=dict(zip(self.options, options, strict=True)))


Questions = tuple[Question, ...]
"""An item's rows: one, or those of a circular set."""


def lettered(options: list[str]) -> dict[str, str]:
    if len(options) > len(ascii_uppercase):
        raise ValueError("more than 26 options")
    return dict(zip(ascii_uppercase, options, strict=False))
