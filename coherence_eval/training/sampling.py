"""The seeded choices of an export: the candidates' orders, and the documents that are held out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice
from math import factorial

from coherence_eval.benchmarks.base import Item
from coherence_eval.benchmarks.coherence.items import Article, Board
from coherence_eval.benchmarks.coherence.shuffled import seeded_order
from coherence_eval.files import digest
from coherence_eval.problems import UsageError


def boards(item: Item[Article], shuffles: int | None, seed: int) -> Iterator[Board]:
    """With seed 0 the orders are those of `run --shuffles`, except that none repeats while another is unused."""
    board = item.content.board
    if shuffles is None:
        return iter([board])
    size, key, numbers = len(board.candidates), f"{item.key} {seed}" if seed else item.key, count()
    orders: dict[tuple[int, ...], None] = {}
    while len(orders) < min(shuffles, factorial(size)):
        orders[tuple(seeded_order(key, next(numbers), size))] = None
    return map(board.reordered, islice(cycle(orders), shuffles))


def document_of(item: Item[Article]) -> str:
    """The parts that `build` makes of one document share their url_id."""
    names = (item.content.identity["url_id"], item.title, item.key)
    return next(str(name).strip() for name in names if name is not None and str(name).strip())


def held_out(documents: Iterable[str], share: float, seed: int) -> set[str]:
    """From each item's document, whole documents that hold about this share of the items. Neither side is empty."""
    sizes = Counter(documents)
    if len(sizes) < 2:
        raise UsageError("all the items come from one document (url_id), which is never split: leave out --validation")
    in_order = sorted(sizes, key=lambda document: digest("validation", seed, document))
    chosen: set[str] = set()
    missing = share * sizes.total()
    for document in in_order:
        if sizes[document] < 2 * missing and len(chosen) + 1 < len(sizes):
            chosen.add(document)
            missing -= sizes[document]
    return chosen or {min(in_order, key=sizes.__getitem__)}
