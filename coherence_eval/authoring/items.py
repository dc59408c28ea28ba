"""An article as an item in COHERENCE's schema."""

import hashlib
import random
from dataclasses import dataclass
from typing import Any

from coherence_eval.authoring.articles import Article


@dataclass(frozen=True)
class Item:
    domain: str
    record: dict[str, Any]
    images: dict[str, bytes]  # by path under images/, in the presented order


def make_item(article: Article, *, domain: str, document: str, part: int, title: str, seed: int) -> Item:
    data_id = f"{domain}-{_digest(document.encode())[:12]}-{part}"
    # A generator for each item, so that no document changes another's order.
    presented = _presented_order(len(article.pictures), random.Random(f"{seed} {data_id}"))
    content: list[dict[str, Any]] = []
    images = {}
    for slot, passage in enumerate(article.passages):
        if passage:
            content.append({"type": "text", "content": passage})
        if slot < len(presented):
            jpeg = article.pictures[presented[slot]].jpeg
            path = f"{domain}/{_digest(jpeg)[:20]}.jpg"
            images[path] = jpeg
            content.append({"type": "image", "id": slot, "image_path": path})
    record = {
        "dataset_type": domain,
        "data_id": data_id,
        "url_id": document,
        "title": title,
        "content": content,
        "num_placeholders": len(presented),
        "answer": [presented.index(slot) for slot in range(len(presented))],
    }
    return Item(domain, record, images)


def _presented_order(count: int, generator: random.Random) -> list[int]:
    """Any order but the true one, each as likely. Forbidding more would be a hint."""
    order = list(range(count))
    while order == sorted(order):
        generator.shuffle(order)
    return order


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
