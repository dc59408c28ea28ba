"""COHERENCE's rows, and what is shown of one in a single request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from coherence_eval.benchmarks.base import Item, Source
from coherence_eval.benchmarks.schema import Integer, Words, identifier
from coherence_eval.files import Json
from coherence_eval.messages import Picture

PLACEHOLDER = "[IMAGE_PLACEHOLDER]"
MAX_PICTURES = 1500


class _TextPart(BaseModel):
    type: Literal["text"]
    content: Words


class _ImagePart(BaseModel):
    type: Literal["image"]
    image_path: str = Field(min_length=1)


class _Row(BaseModel):
    dataset_type: Any = None
    data_id: Any = None
    url_id: Any = None
    title: Words = ""
    content: list[Annotated[_TextPart | _ImagePart, Field(discriminator="type")]]
    num_placeholders: Integer | None = None
    answer: list[Integer]


@dataclass(frozen=True)
class Board:
    """Candidates in the order shown, and which of them belongs at each placeholder."""

    candidates: tuple[Picture, ...]
    answer: list[int]

    def reordered(self, order: Sequence[int]) -> "Board":
        return Board(tuple(self.candidates[old] for old in order), [order.index(old) for old in self.answer])


@dataclass(frozen=True)
class Article:
    identity: Json
    """The four fields that a record repeats."""
    parts: tuple[str | None, ...]
    """Texts, with None at each placeholder."""
    board: Board

    @property
    def text(self) -> str:
        return "\n".join(PLACEHOLDER if part is None else part for part in self.parts)

    @property
    def passages(self) -> list[str]:
        """For each placeholder, the text that its picture most likely illustrates."""
        runs = [""]
        for part in self.parts:
            if part is None:
                runs.append("")
            else:
                runs[-1] = f"{runs[-1]}\n{part}".strip()
        pictures_lead = not runs[0] and bool(runs[-1])
        passages = []
        for slot in range(len(runs) - 1):
            before, after = runs[slot::-1], runs[slot + 1 :]
            passages.append(next(filter(None, after + before if pictures_lead else before + after), ""))
        return passages


def parse_item(raw: Json, source: Source) -> Item[Article]:
    row = _Row.model_validate(raw)
    pictures = tuple(source.picture(part.image_path) for part in row.content if isinstance(part, _ImagePart))
    count = len(pictures)
    if not 0 < count <= MAX_PICTURES:
        raise ValueError(f"content has {count} pictures, and must have 1 to {MAX_PICTURES:,}")
    if row.num_placeholders not in (None, count):
        raise ValueError(f"num_placeholders is {row.num_placeholders}, but content has {count} pictures")
    if sorted(row.answer) != list(range(count)):
        raise ValueError(f"answer must hold each of 0 to {count - 1} once, but is {row.answer[:50]}")
    identity = {"dataset_type": row.dataset_type, "data_id": row.data_id, "url_id": row.url_id, "title": row.title}
    parts = tuple(part.content.strip() if isinstance(part, _TextPart) else None for part in row.content)
    article = Article(identity, parts, Board(pictures, row.answer))
    return Item(item_key(identity), article, groups_of(source.name, count), row.title, gold=row.answer)


def item_key(row: Json) -> str:
    if key := identifier(row.get("data_id")):
        return key
    fallback = [identifier(row.get(name)) for name in ("dataset_type", "url_id", "title")]
    if not any(fallback):
        raise ValueError("no data_id, nor a dataset_type, url_id or title to stand in for it")
    return "|".join(fallback)


def groups_of(domain: str, pictures: int) -> dict[str, str]:
    return {"domain": domain, "difficulty": "easy" if pictures < 7 else "medium" if pictures <= 12 else "hard"}
