"""Questions and answers in which text and pictures alternate."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from pydantic import BaseModel, TypeAdapter

from coherence_eval.benchmarks.base import Replies, Source, last_text
from coherence_eval.benchmarks.schema import Words
from coherence_eval.benchmarks.thinking import passed_on
from coherence_eval.messages import Part, Picture, Text

MAX_DRAWN_PICTURES = 20
IMAGE_TAG = re.compile(r"<image[ _]?([0-9]{0,4})>")

_DESCRIPTION = re.compile(r"<picture>([^<]*+)(?:</picture>)?")


class Block(TypedDict):
    """Text, then perhaps a picture. In a record, `image` is relative to the result file's folder."""

    text: str
    image: str | None
    description: NotRequired[str]
    """What the model wanted drawn here."""


class WrittenBlock(BaseModel):
    """A block in somebody else's file."""

    text: Words = ""
    image: str | None = None


def blocks_of_reply(reply: str, rules: Mapping[str, int] | None = None) -> list[Block]:
    *described, rest = _DESCRIPTION.split(passed_on(reply, rules or {}))
    blocks: list[Block] = [
        {"text": text.strip(), "image": None, "description": description.strip()}
        for text, description in zip(described[::2], described[1::2], strict=True)
    ]
    return [*blocks, {"text": rest.strip(), "image": None}] if rest.strip() else blocks


def blocks_of_answer(replies: Replies, rules: Mapping[str, int]) -> list[Block]:
    return blocks_of_reply(last_text(replies, "answer"), rules)


def outside_blocks(written: object, source: Source) -> list[Block]:
    blocks: list[Block] = []
    for block in TypeAdapter(list[WrittenBlock]).validate_python(written):
        picture = source.picture(block.image) if block.image else None
        if picture and picture.forbidden:
            raise ValueError(f"{block.image} climbs out of the predictions' folder")
        blocks.append({"text": block.text, "image": picture.path if picture else None})
    return blocks


def parts_of(blocks: Sequence[Block]) -> list[Part]:
    """A picture that was described but never drawn is left out."""
    parts: list[Part] = []
    for block in blocks:
        parts += [Text(block["text"])] if block["text"] else []
        parts += [Picture(block["image"])] if block["image"] else []
    return parts


def rebased(blocks: Sequence[Block], folder: Path, to: Path | None = None) -> list[Block]:
    """With picture paths that were relative to `folder` made absolute, or relative to `to`."""

    def moved(image: str) -> str:
        path = os.path.normpath(folder / image)
        return os.path.relpath(path, to) if to else path

    return [block | {"image": moved(block["image"])} if block["image"] else block for block in blocks]


def fill_tags(text: str, pictures: Sequence[Picture]) -> tuple[list[Part], list[Picture]]:
    """Put a picture at each <image> or numbered <image1> tag. Also returns the pictures that no tag took."""
    pieces = IMAGE_TAG.split(text)
    first_number = 0 if "0" in pieces[1::2] else 1
    parts: list[Part] = []
    used: set[int] = set()
    for position, piece in enumerate(pieces):
        if position % 2 == 0:
            parts += [Text(piece.strip())] if piece.strip() else []
            continue
        index = int(piece) - first_number if piece else min(set(range(len(used) + 1)) - used)
        if not 0 <= index < len(pictures):
            raise ValueError(f"the text has a tag for picture {index + 1}, but there are {len(pictures)} pictures")
        used.add(index)
        parts.append(pictures[index])
    return parts, [picture for index, picture in enumerate(pictures) if index not in used]
