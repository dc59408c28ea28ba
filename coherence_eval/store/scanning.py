"""Going through a result file line by line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from coherence_eval.store.brief import Brief
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.records import plain_scores


class Line(msgspec.Struct, frozen=True, gc=False):
    number: int
    offset: int
    text: bytes
    key: str | None = None
    brief: Brief | None = None
    """None where the line is not a record."""


def scan(path: Path, dialect: Dialect) -> Iterator[Line]:
    offset, decoder = 0, msgspec.json.Decoder(dialect.brief_type)
    with path.open("rb", buffering=2**17) as file:
        for number, text in enumerate(file, start=1):
            if not text.isspace():
                yield Line(number, offset, text, *_identify(text, decoder, dialect))
            offset += len(text)


def key_of(text: bytes, dialect: Dialect) -> str | None:
    return _identify(text, msgspec.json.Decoder(dialect.brief_type), dialect)[0]


def _identify(text: bytes, decoder: "msgspec.json.Decoder[Brief]", dialect: Dialect) -> tuple[str | None, Brief | None]:
    try:
        try:
            brief = decoder.decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # msgspec refuses lone surrogates, NaN and a BOM, which Python writes or reads.
            brief = msgspec.convert(_plain(json.loads(text)), dialect.brief_type, strict=False)
        return brief.key if brief.key is not None and brief.status is not None else dialect.key(brief), brief
    except (ValueError, TypeError, msgspec.ValidationError, RecursionError):
        return None, None


def _plain(record: Any) -> Any:
    """Format 1 holds a benchmark's keys and scores in whatever type it gave them."""
    if not (isinstance(record, dict) and "item_hash" in record and isinstance(record.get("scores"), dict)):
        return record
    return record | {"key": str(record.get("key")), "scores": plain_scores(record["scores"])}
