"""Questions and answers in which text and pictures alternate."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

from pydantic import BaseModel, TypeAdapter

from coherence_eval.benchmarks.base import Call, Replies, Source, last_text
from coherence_eval.benchmarks.options import PromptOption, option
from coherence_eval.benchmarks.schema import Words
from coherence_eval.benchmarks.thinking import passed_on
from coherence_eval.messages import Part, Picture, Reply, Request, Text

MAX_DRAWN_PICTURES = 20
IMAGE_TAG = re.compile(r"<image[ _]?([0-9]{0,4})>")

_DESCRIPTION = re.compile(r"<picture>([^<]*+)(?:</picture>)?")
# Unguessable, so that no text can pose as the place of a picture.
_MARK = secrets.token_hex(16)
_PLACE = re.compile(f"{_MARK}([0-9]+){_MARK}(?:\\s*</picture>)?")


@dataclass(frozen=True)
class InterleavingOptions(PromptOption):
    own_pictures: bool | None = option(
        None,
        "For MMIE and InterleavedBench, ask the model to generate pictures instead of describing them. "
        "This is the default for Gemini's image models.",
    )

    @property
    def template(self) -> str:
        return "interleaved_answer_with_pictures" if self.own_pictures else "interleaved_answer"


class Block(TypedDict):
    """Text, then perhaps a picture. In a record, `image` is relative to the result file's folder."""

    text: str
    image: str | None
    description: NotRequired[str]
    """What the model wanted drawn here."""
    keeps_line: NotRequired[bool]
    """Its text was written down even if it is empty, which MMIE's own scorer tells from a null."""


class WrittenBlock(BaseModel):
    """A block in somebody else's file."""

    text: Words = ""
    image: str | None = None


def answer_call(parts: Sequence[Part | str]) -> Call:
    return Call("answer", Request.of(*parts, interleaved=True), _is_answer)


def _is_answer(reply: Reply) -> bool:
    return bool(reply.text.strip() or reply.pictures) and reply.finish_reason != "refusal"


def blocks_of_reply(reply: str, rules: Mapping[str, int] | None = None) -> list[Block]:
    return _blocks_of_text(passed_on(reply, rules or {}))


def _blocks_of_text(said: str) -> list[Block]:
    *described, rest = _DESCRIPTION.split(said)
    blocks: list[Block] = [
        {"text": text.strip(), "image": None, "description": description.strip()}
        for text, description in zip(described[::2], described[1::2], strict=True)
    ]
    return [*blocks, {"text": rest.strip(), "image": None}] if rest.strip() else blocks


def blocks_of_answer(replies: Replies, rules: Mapping[str, int]) -> list[Block]:
    if not (replies.get("answer") and (reply := replies["answer"][-1]).pictures):
        return blocks_of_reply(last_text(replies, "answer"), rules)
    # As one text, so that a picture inside the model's thinking is left out with it.
    marked = (
        part.text if isinstance(part, Text) else f"{_MARK}{index}{_MARK}" for index, part in enumerate(reply.parts)
    )
    *placed, rest = _PLACE.split(passed_on("\n".join(marked), rules))
    paths = {str(index): part.path for index, part in enumerate(reply.parts) if isinstance(part, Picture)}
    blocks: list[Block] = []
    for text, index in zip(placed[::2], placed[1::2], strict=True):
        # The picture ends the block before it. If that is a description, it has now been drawn.
        *earlier, last = _blocks_of_text(text) or [Block(text="", image=None)]
        blocks += [*earlier, last | {"image": paths[index]}]
    return blocks + _blocks_of_text(rest)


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


def fill_tags(text: str, pictures: Sequence[Picture], *, keep_spare: bool = False) -> tuple[list[Part], list[Picture]]:
    """Put a picture at each <image> or numbered <image1> tag. Also returns the pictures that no tag took.

    A tag without a picture is an error, or stays text under `keep_spare`.
    """
    pieces, tags = IMAGE_TAG.split(text), [found[0] for found in IMAGE_TAG.finditer(text)]
    first_number = 0 if "0" in pieces[1::2] else 1
    parts: list[Part] = []
    used: set[int] = set()
    for position, piece in enumerate(pieces):
        if position % 2 == 0:
            parts += [Text(piece.strip())] if piece.strip() else []
            continue
        index = int(piece) - first_number if piece else min(set(range(len(used) + 1)) - used)
        if 0 <= index < len(pictures):
            used.add(index)
            parts.append(pictures[index])
        elif keep_spare:
            parts.append(Text(tags[position // 2]))
        else:
            raise ValueError(f"the text has a tag for picture {index + 1}, but there are {len(pictures)} pictures")
    return parts, [picture for index, picture in enumerate(pictures) if index not in used]
