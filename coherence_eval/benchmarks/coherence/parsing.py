"""Reading an arrangement from a reply: the official way, and leniently."""

import re

from coherence_eval.benchmarks.markup import plain
from coherence_eval.benchmarks.replies import last, marked_answer
from coherence_eval.benchmarks.thinking import after_thinking, ends_thinking
from coherence_eval.messages import Reply

_OFFICIAL_LIST = re.compile(r"\[([0-9,\s]++)\]")
_ANY_LIST = re.compile(r"""[\[【]((?:[0-9,、\s"'\\]|[Ii]mage|right)++)[\]】]""")
_BARE_LIST = re.compile(r"[0-9,、\s]++")


def official(text: str) -> list[int] | None:
    """The benchmark's own rule, quirks included: the last list of the last line, with spaces deleted."""
    lines = text.rstrip().splitlines()
    found = last(_OFFICIAL_LIST.finditer(lines[-1])) if lines else None
    if found is None:
        return None
    return _integers([piece for piece in found[1].replace(" ", "").split(",") if piece])


def lenient(reply: Reply, placeholders: int) -> list[int] | None:
    """The final answer wherever and however it is written, but never a draft."""
    text = after_thinking(reply.text)
    marked = marked_answer(text)
    if reply.finish_reason == "length" and not ends_thinking(reply.text) and marked is None:
        # The chat template may have opened the thinking, so an earlier list may be a draft.
        return official(text)
    ends_in_list = _OFFICIAL_LIST.fullmatch(text.rstrip().rpartition("\n")[2].strip())
    if marked is not None and not ends_in_list:
        marked = plain(marked)
        found = _last_list(marked, placeholders) or (_numbers(marked) if _BARE_LIST.fullmatch(marked) else None)
        if found and (len(found) > 1 or placeholders == 1):
            return found
    return _last_list(plain(text), placeholders)


def _last_list(text: str, placeholders: int) -> list[int] | None:
    lists = [numbers for match in _ANY_LIST.finditer(text) if (numbers := _numbers(match[1]))]
    # A lone "[2]" after the answer is a reference to a picture, not an arrangement.
    arrangements = [numbers for numbers in lists if len(numbers) > 1 or placeholders == 1] or lists
    return arrangements[-1] if arrangements else None


def _numbers(text: str) -> list[int] | None:
    return _integers(re.findall("[0-9]+", text))


def _integers(pieces: list[str]) -> list[int] | None:
    try:
        return [int(piece) for piece in pieces]
    except ValueError:
        return None
