"""Smooth filled shapes on a 384 x 288 canvas, with y pointing down."""

import math
from collections.abc import Sequence
from itertools import pairwise

from PIL import Image, ImageDraw

WIDTH, HEIGHT = 384, 288
SCALE = 4  # Pillow does not antialias shapes, so draw large and shrink.

Point = tuple[float, float]


def pairs(xy: Sequence[float]) -> list[Point]:
    return list(zip(xy[::2], xy[1::2], strict=True))


def spline(xy: Sequence[float], *, closed: bool) -> list[Point]:
    """A Catmull-Rom curve: it passes through its points, so they are easy to place by eye."""
    given = pairs(xy)
    knots = [given[-1], *given, *given[:2]] if closed else [given[0], *given, given[-1]]

    def blend(t: float, a: float, b: float, c: float, d: float) -> float:
        return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2

    return [
        (blend(step / 16, *(x for x, _ in knots[i : i + 4])), blend(step / 16, *(y for _, y in knots[i : i + 4])))
        for i in range(len(knots) - 3)
        for step in range(17)
    ]


def ring(x: float, y: float, radius: float, count: int) -> list[tuple[float, float, float]]:
    """Evenly spaced places on a circle, each with its bearing in degrees."""
    angles = [math.tau * i / count for i in range(count)]
    return [(x + radius * math.cos(a), y + radius * math.sin(a), math.degrees(a)) for a in angles]


class Canvas:
    """Filled shapes, each given as a colour and then flat x, y coordinates."""

    def __init__(self) -> None:
        self._image = Image.new("RGB", (WIDTH * SCALE, HEIGHT * SCALE))
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        return self._image.reduce(SCALE)

    def _fill(self, colour: str, points: Sequence[Point]) -> None:
        self._draw.polygon([(round(x * SCALE), round(y * SCALE)) for x, y in points], fill=colour)

    def band(self, colour: str, top: float = 0) -> None:
        self.box(colour, 0, top, WIDTH, HEIGHT)

    def box(self, colour: str, left: float, top: float, right: float, bottom: float, radius: float = 0) -> None:
        self._draw.rounded_rectangle([v * SCALE for v in (left, top, right, bottom)], radius * SCALE, fill=colour)

    def polygon(self, colour: str, *xy: float) -> None:
        self._fill(colour, pairs(xy))

    def blob(self, colour: str, *xy: float) -> None:
        self._fill(colour, spline(xy, closed=True))

    def bow(self, colour: str, *xy: float) -> None:
        """A curve closed by a straight edge."""
        self._fill(colour, spline(xy, closed=False))

    def oval(self, colour: str, x: float, y: float, rx: float, ry: float | None = None, tilt: float = 0) -> None:
        cos, sin = math.cos(math.radians(tilt)), math.sin(math.radians(tilt))
        rim = [(u * rx, v * (ry or rx)) for u, v, _ in ring(0, 0, 1, 120)]
        self._fill(colour, [(x + u * cos - v * sin, y + u * sin + v * cos) for u, v in rim])

    def stroke(self, colour: str, width: float, *xy: float) -> None:
        # Stamped discs give round ends and none of the cracks of Pillow's wide lines.
        points = spline(xy, closed=False)
        for (x0, y0), (x1, y1) in pairwise(points):
            steps = math.ceil(math.dist((x0, y0), (x1, y1)) * SCALE) + 1
            for i in range(steps):
                centre = (x0 + (x1 - x0) * i / steps) * SCALE, (y0 + (y1 - y0) * i / steps) * SCALE
                self._draw.circle(centre, width * SCALE / 2, fill=colour)

    def leaf(self, colour: str, x: float, y: float, dx: float, dy: float, girth: float = 0.25) -> None:
        """A pointed leaf from (x, y) to (x + dx, y + dy)."""
        edge = [(i / 24, girth * math.sin(math.pi * i / 24)) for i in range(25)]
        edge += [(t, -w) for t, w in reversed(edge)]
        self._fill(colour, [(x + t * dx - w * dy, y + t * dy + w * dx) for t, w in edge])
