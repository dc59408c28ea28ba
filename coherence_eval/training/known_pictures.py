"""Recognising a picture by its pixels, whatever its name, format and size."""

from array import array
from dataclasses import dataclass

import numpy as np
from PIL import Image

from coherence_eval.authoring.likeness import MAX_HASH_DISTANCE, Outline, outline, same_picture
from coherence_eval.authoring.pictures import MAX_STORED_SIDE
from coherence_eval.data import images
from coherence_eval.messages import Picture

_MAX_COMPARED = 16
"""Slides and screenshots of one program can share an outline by the hundred, so only the nearest are decoded."""
_MAX_COLOUR_SHIFT = 3  # of 255; copying a picture keeps its mean colour
_BLANK_SHARE = 0.995


@dataclass(frozen=True, slots=True)
class Seen:
    picture: Picture
    fingerprint: str
    outline: Outline


def look_at(picture: Picture) -> Seen:
    """Raises `Failure` where it cannot be read."""
    return Seen(picture, images.fingerprint(picture), outline(images.preview(picture, MAX_STORED_SIDE)))


class KnownPictures:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._seen: list[Seen] = []
        self._bits = array("Q")

    def add(self, seen: Seen, name: str) -> None:
        if seen.fingerprint not in self._names:
            self._names[seen.fingerprint] = name
            self._seen.append(seen)
            self._bits.append(seen.outline.bits)

    def find(self, picture: Picture) -> str | None:
        """The name under which the same picture was added. Raises `Failure` where it cannot be read."""
        if name := self._names.get(images.fingerprint(picture)):
            return name
        pixels = images.preview(picture, MAX_STORED_SIDE)
        for known in self._nearest(outline(pixels)):
            if _is_copy(pixels, images.preview(known.picture, MAX_STORED_SIDE)):
                return self._names[known.fingerprint]
        return None

    def _nearest(self, own: Outline) -> list[Seen]:
        differing = np.asarray(self._bits) ^ np.uint64(own.bits)
        for _ in range(MAX_HASH_DISTANCE):
            differing &= differing - np.uint64(1)  # Clears the lowest bit that is set.
        shifts = {}
        for place in np.flatnonzero(differing == 0).tolist():
            mine, theirs = _comparable(own.cells(), self._seen[place].outline.cells())
            shift = np.asarray(mine, int) - np.asarray(theirs, int)
            if np.abs(shift.mean(axis=(0, 1))).max() <= _MAX_COLOUR_SHIFT:
                shifts[place] = np.abs(shift).sum()
        return [self._seen[place] for place in sorted(shifts, key=shifts.__getitem__)[:_MAX_COMPARED]]


def _is_copy(one: Image.Image, other: Image.Image) -> bool:
    # All nearly blank pictures look alike, so only equal pixels count.
    if all(max(each.convert("L").histogram()) >= _BLANK_SHARE * each.width * each.height for each in (one, other)):
        return one.size == other.size and one.tobytes() == other.tobytes()
    return same_picture(*_comparable(one, other))


def _comparable(one: Image.Image, other: Image.Image) -> tuple[Image.Image, Image.Image]:
    """Both without their colours if either has none."""
    if any(each.convert("HSV").getchannel("S").getbbox() is None for each in (one, other)):
        return one.convert("L").convert("RGB"), other.convert("L").convert("RGB")
    return one, other
