"""Whether two pictures are one: a coarse test on a few dozen bytes, then a fine one on the pixels."""

from dataclasses import dataclass

import imagehash
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

MAX_HASH_DISTANCE = 6  # of 64 bits

_FINE_SIDE = 1_024  # a tick in a full screen's checkbox still shows
_ROUGH_SIDE = 64
_JPEG_BLOCK = 8  # px; within one, colours bleed
_BLUR = 1.5  # px
_MAX_FLAT_SHARE = 0.4  # of a photograph
# Differences of level, out of 255.
_MAX_COLOUR_DISTANCE = 40
_FLAT = 1
_EDGE = 24
_MIN_TOLERANCE = 18
_MIN_PHOTOGRAPH_TOLERANCE = 30
_MAX_TOLERANCE = 54
_TOLERANCE_PER_NOISE = 10
_TRIMMED_NOISE = 4

_Levels = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Outline:
    bits: int  # a 64-bit perceptual hash
    colours: bytes  # 4 x 4 px of RGB

    def resembles(self, other: "Outline") -> bool:
        # The hash is blind to colour, and colour can be all that tells raw from cooked.
        return (self.bits ^ other.bits).bit_count() <= MAX_HASH_DISTANCE and all(
            abs(mine - theirs) <= _MAX_COLOUR_DISTANCE for mine, theirs in zip(self.colours, other.colours, strict=True)
        )


def outline(image: Image.Image) -> Outline:
    colours = image.resize((4, 4), Image.Resampling.BOX).convert("RGB")
    return Outline(int(str(imagehash.phash(image)), 16), colours.tobytes())


def same_picture(a: Image.Image, b: Image.Image) -> bool:
    """For upright RGB pictures whose outlines resemble each other.

    Copying disturbs every edge a little. A change of content disturbs one place a lot.
    """
    resized = a.size != b.size
    a, b = _at_one_size(a, b, _FINE_SIDE if resized else 2 * _FINE_SIDE)
    if not _roughly_alike(a, b):
        return False
    first, second = _levels(a.convert("L")), _levels(b.convert("L"))
    contrast = ndimage.morphological_gradient(first + second, size=3) / 2
    first, second = ndimage.gaussian_filter(first, _BLUR), ndimage.gaussian_filter(second, _BLUR)
    difference = np.abs(first - second - np.median((first - second)[::4, ::4]))
    at_edges = difference[contrast >= _EDGE]
    noise = float(np.median(at_edges)) if at_edges.size else 0
    is_photograph = np.mean(contrast <= _FLAT) <= _MAX_FLAT_SHARE
    tolerance = (_MIN_PHOTOGRAPH_TOLERANCE if is_photograph else _MIN_TOLERANCE) + _TOLERANCE_PER_NOISE * noise
    # A photograph that differs at every edge is trimmed or retouched. A screenshot that does has other words.
    if is_photograph and noise > _TRIMMED_NOISE:
        return True
    if resized:
        # Resampling can move an edge by half a pixel.
        difference -= np.minimum(*(ndimage.morphological_gradient(each, size=3) for each in (first, second))) / 4
    return bool(difference.max() <= min(tolerance, _MAX_TOLERANCE))


def _at_one_size(a: Image.Image, b: Image.Image, max_side: int) -> tuple[Image.Image, Image.Image]:
    width, height = min(a.width, b.width), min(a.height, b.height)
    scale = min(1, max_side / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return a.resize(size, Image.Resampling.LANCZOS), b.resize(size, Image.Resampling.LANCZOS)


def _roughly_alike(a: Image.Image, b: Image.Image) -> bool:
    """Whether every colour of each small copy is also at or beside that place in the other."""
    small = _at_one_size(a, b, min(_ROUGH_SIDE, max(a.size) // _JPEG_BLOCK))
    first, second = (ndimage.gaussian_filter(_levels(image), (0.6, 0.6, 0)) for image in small)
    return all(
        (one - ndimage.maximum_filter(other, size=(3, 3, 1))).max() <= _MAX_COLOUR_DISTANCE
        and (ndimage.minimum_filter(other, size=(3, 3, 1)) - one).max() <= _MAX_COLOUR_DISTANCE
        for one, other in ((first, second), (second, first))
    )


def _levels(image: Image.Image) -> _Levels:
    return np.asarray(image, dtype=np.float32)
