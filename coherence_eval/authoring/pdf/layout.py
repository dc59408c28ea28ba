"""What stands on a page, in points, with y upwards from the page's foot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import TypeVar

from coherence_eval.authoring.document import Figure

SIZE_TOLERANCE = 0.04


@dataclass(frozen=True, eq=False, slots=True)
class Box:
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.bottom + self.top) / 2

    def shares_columns(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


@dataclass(frozen=True, eq=False, slots=True)
class Line(Box):
    text: str  # a tab is a wide gap after the first word or before the last
    size: float
    bold: bool
    italic: bool

    def is_sized(self, size: float) -> bool:
        return abs(self.size - size) <= SIZE_TOLERANCE * size

    def is_smaller(self, size: float) -> bool:
        return self.size < size and not self.is_sized(size)

    def is_larger(self, size: float) -> bool:
        return self.size > size and not self.is_sized(size)

    @property
    def first_word_width(self) -> float:
        """With a space, and on the generous side. Chinese and Japanese can break after any character."""
        word = self.text.split()[0]
        return 2 * self.size if word[0] >= "\u2e80" else self.width * (len(word) + 2) / len(self.text)


@dataclass(frozen=True, eq=False, slots=True)
class Picture(Box):
    figure: Figure


@dataclass(frozen=True)
class Illustration:
    picture: Picture
    captions: list[list[Line]]


@dataclass(frozen=True)
class Page:
    height: float
    lines: list[Line]
    pictures: list[Picture]


@dataclass(frozen=True)
class BodyStyle:
    size: float
    leading: float  # the gap between two lines of a paragraph, in font sizes

    def is_next_line(self, above: Line, line: Line) -> bool:
        gap = above.bottom - line.top
        return line.middle < above.bottom and gap <= (self.leading + 0.3) * line.size and above.shares_columns(line)


def body_style(pages: list[list[Line]]) -> BodyStyle:
    characters: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            characters[round(line.size, 1)] += len(line.text)
    gaps = [
        gap
        for lines in pages
        for above, line in pairwise(lines)
        if line.text[0].islower() or line.text[0] >= "\u2e80"
        if -0.6 < (gap := (above.bottom - line.top) / line.size) < 1.5
    ]
    return BodyStyle(max(characters, key=characters.__getitem__, default=10), median_low(gaps or [0.2]))


_Boxed = TypeVar("_Boxed", bound=Box)


def rows(boxes: Sequence[_Boxed]) -> list[list[_Boxed]]:
    """From the top, and each from the left."""
    found: list[list[_Boxed]] = []
    for box in sorted(boxes, key=lambda box: -box.top):
        if not found or box.middle < found[-1][0].bottom:
            found.append([])
        found[-1].append(box)
    return [sorted(row, key=lambda box: box.left) for row in found]
