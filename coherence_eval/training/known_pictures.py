"""Recognising a picture by its pixels, whatever its name, format and size."""

from array import array
from dataclasses import dataclass

import numpy as np

from coherence_eval.authoring.likeness import MAX_HASH_DISTANCE, Outline, outline, same_picture
from coherence_eval.authoring.pictures import MAX_STORED_SIDE
from coherence_eval.data import images
from coherence_eval.messages import Picture

_MAX_COMPARED = 16
"""Slides and screenshots of one program can share an outline by the hundred, so only the nearest are decoded."""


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
            if same_picture(pixels, images.preview(known.picture, MAX_STORED_SIDE)):
                return self._names[known.fingerprint]
        return None

    def _nearest(self, own: Outline) -> list[Seen]:
        def distance(known: Seen) -> int:
            return sum(abs(a - b) for a, b in zip(own.colours, known.outline.colours, strict=True))

        differing = np.asarray(self._bits) ^ np.uint64(own.bits)
        for _ in range(MAX_HASH_DISTANCE):
            differing &= differing - np.uint64(1)  # Clears the lowest bit that is set.
        close = (self._seen[place] for place in np.flatnonzero(differing == 0))
        return sorted((known for known in close if known.outline.resembles(own)), key=distance)[:_MAX_COMPARED]
