"""Finding the rows of a file that ask one question with its options rotated."""

import re
from collections import defaultdict
from collections.abc import Sequence

from coherence_eval.benchmarks.question import Question

_STRIDE = 1_000_000


def circular_sets(questions: Sequence[Question]) -> list[list[str]]:
    """The keys of each set, with that of the unrotated row first."""
    lowest: dict[int, Question] = {}
    sets: dict[str, list[str]] = defaultdict(list)
    for question in sorted(questions, key=lambda question: (len(question.key), question.key)):
        name = question.key
        if re.fullmatch("[0-9]{1,9}", name):
            # A rotation's index is its first row's plus some millions. A large index alone may be only an id.
            first = lowest.setdefault(int(name) % _STRIDE, question)
            name = first.key if _are_alike(first, question) else name
        sets[question.details["g_index"] or name].append(question.key)
    places = {question.key: place for place, question in enumerate(questions)}
    found = (sorted(keys, key=name.__ne__) for name, keys in sets.items())
    return sorted(found, key=lambda keys: places[keys[0]])


def _are_alike(one: Question, other: Question) -> bool:
    return one.text == other.text or {*one.options.values()} == {*other.options.values()}
