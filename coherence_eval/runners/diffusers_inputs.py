"""An item's input pictures, in a number and a size that a pipeline takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

_WIDEST = 4
# Rounding to a step stretches a picture by less than this. Beyond it, the picture gets margins.
_MOST_STRETCH = 1.15

Size = tuple[int, int]


@dataclass(frozen=True)
class Canvas:
    side: int
    """Of the square that the model was trained on."""
    step: int
    """Every side must be a multiple of it."""
    width: int | None = None
    height: int | None = None

    def fitted(self, picture: Image.Image) -> Image.Image:
        """In the size that was asked for, or else in the model's own area and the picture's shape."""
        shape = min(max(picture.width / picture.height, 1 / _WIDEST), _WIDEST)
        width = self.width or self._rounded(self.height * shape if self.height else self.side * math.sqrt(shape))
        return _within(picture, (width, self.height or self._rounded(width / shape)))

    def joined(self, pictures: Sequence[Image.Image]) -> Image.Image:
        """In a grid, for a pipeline that takes one picture."""
        if len(pictures) == 1:
            return self.fitted(pictures[0])
        columns = math.ceil(math.sqrt(len(pictures)))
        rows = math.ceil(len(pictures) / columns)
        grid = Image.new("RGB", (columns * self.side, rows * self.side), "white")
        for index, picture in enumerate(pictures):
            corner = index % columns * self.side, index // columns * self.side
            grid.paste(_within(picture, (self.side, self.side)), corner)
        return self.fitted(grid)

    def _rounded(self, side: float) -> int:
        return max(1, round(side / self.step)) * self.step


def _within(picture: Image.Image, size: Size) -> Image.Image:
    stretch = (picture.width / picture.height) / (size[0] / size[1])
    if 1 / _MOST_STRETCH < stretch < _MOST_STRETCH:
        return picture.resize(size, Image.Resampling.LANCZOS)
    # A thin strip would otherwise be scaled to no pixels at all.
    scale = min(size[0] / picture.width, size[1] / picture.height)
    inner = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    framed = Image.new("RGB", size, "white")
    corner = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
    framed.paste(picture.resize(inner, Image.Resampling.LANCZOS), corner)
    return framed
