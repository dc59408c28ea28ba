"""Answer tags, boxes and font commands round an answer. Everything here takes linear time."""

import re
import unicodedata
from dataclasses import dataclass

_TWINS = re.compile("[\u00a0\u24b6-\u24e9\u3000\uff01-\uff5e\U0001d400-\U0001d7ff]")
_BOX = r"\\(?:boxed|fbox|framebox|ovalbox|bbox(?:\[[^\]{}\\]{0,40}+\])?|f?colorbox(?:\{\w{1,20}+\}){1,2}(?=\{))\s?\{"
_TAG = "(?i:(?:final[_ ]?)?answer)|答案"
_OPENS = re.compile(rf"(?P<box>{_BOX})|<\|begin_of_box\|>|<(?:{_TAG})>")
_CLOSES = re.compile(rf"<\|end_of_box\|>|</(?:{_TAG})>")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FONTS = (
    "text(?:bf|it|rm|sf|tt|sc|sl|up|md|normal)?|math(?:bf|it|rm|sf|tt|bb|cal|scr|frak|bfit|normal)|boldsymbol|bold|pmb"
    "|bm|bf|it|rm|sf|tt|em|emph|bfseries|itshape|underline|[mh]box|operatorname|(?:display|text)style|[Ll]arge|LARGE"
    "|[Hh]uge|small|left|right|[Bb]igg?[lr]?|textcircled|boxed|fbox"
)
_STYLE = re.compile(
    rf"{_BOX}|\\(?:text)?color\{{[\w#]{{1,20}}+\}}|\\(?:{_FONTS})(?![A-Za-z]) ?|\\[()!]|\\(?=[\[\]])|\\?[${{}}]|`"
    rf"|</?(?:b|i|u|em|strong|response|output|solution)>|{_OPENS.pattern}|{_CLOSES.pattern}|(?<![^\W_])_++|_++(?!\w)"
)
_SPACE = re.compile(r"\\(?:[ ,;:]|q?quad)|~")


@dataclass(frozen=True)
class Marked:
    """What an answer tag or a box holds, and its place in the text."""

    text: str
    start: int
    end: int
    is_box: bool


def marked_answers(text: str) -> list[Marked]:
    """Of nested ones only the innermost. One that is not closed runs to the end."""
    found, starts = [], list(_OPENS.finditer(text))
    for opening, following in zip(starts, [*starts[1:], None], strict=False):
        limit = following.start() if following else len(text)
        closing = _closing_brace(text, opening.end(), limit) if opening["box"] else None
        if closing := closing or _CLOSES.search(text, opening.end(), limit):
            held = text[opening.end() : closing.start()]
            found.append(Marked(held, opening.start(), closing.end(), bool(opening["box"])))
        elif following is None:
            found.append(Marked(text[opening.end() :], opening.start(), limit, bool(opening["box"])))
    return found


def plain(text: str) -> str:
    """Without boxes, fonts, braces and dollars, and with full-width and styled letters as their ASCII twins."""
    text = _TWINS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return _STYLE.sub("", _SPACE.sub(" ", text))


def _closing_brace(text: str, start: int, limit: int) -> re.Match[str] | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, limit):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace
    return None
