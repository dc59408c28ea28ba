"""Recognising a picture by its pixels, whatever its name, format and size, and also in grey."""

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
_LUMA = np.array([[0.299], [0.587], [0.114]])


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
        self._bits, self._colours = array("Q"), array("B")

    def add(self, seen: Seen, name: str) -> None:
        if seen.fingerprint not in self._names:
            self._names[seen.fingerprint] = name
            self._seen.append(seen)
            self._bits.append(seen.outline.bits)
            self._colours.frombytes(seen.outline.colours)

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
        places = np.flatnonzero(differing == 0)
        mine = np.frombuffer(own.colours, np.uint8).reshape(-1, 3).astype(int)
        theirs = np.asarray(self._colours).reshape(-1, *mine.shape)[places]
        shifts = theirs - mine
        in_grey = (np.ptp(theirs, axis=2).max(axis=1) == 0) | (np.ptp(mine, axis=1).max() == 0)
        shifts = np.where(in_grey[:, None, None], shifts @ _LUMA, shifts)
        alike = np.flatnonzero(np.abs(shifts.mean(axis=1)).max(axis=1) <= _MAX_COLOUR_SHIFT)
        nearest = alike[np.abs(shifts[alike]).sum(axis=(1, 2)).argsort(kind="stable")[:_MAX_COMPARED]]
        return [self._seen[place] for place in places[nearest]]


def _is_copy(one: Image.Image, other: Image.Image) -> bool:
    # All nearly blank pictures look alike, so only equal pixels count.
    if all(max(each.convert("L").histogram()) >= _BLANK_SHARE * each.width * each.height for each in (one, other)):
        return one.size == other.size and one.tobytes() == other.tobytes()
    if any(each.convert("HSV").getchannel("S").getbbox() is None for each in (one, other)):
        one, other = (each.convert("L").convert("RGB") for each in (one, other))
    return same_picture(one, other)
