"""Type sizes, and looks that differ in shape as well as in colour, so that they survive in grey."""

import re
from bisect import bisect

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from coherence_eval.files import Json
from coherence_eval.problems import printable

SMALL, NORMAL = 7, 8
LINE = SMALL * 1.25 / 72
"""The height of a line of small type, in inches."""
# Okabe and Ito's palette for colour-blind readers. Its yellow is left out and its pale colours are darkened, for grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#A8508A", "#A87400", "#3A8FBF")
HATCHES = ("////", "\\\\\\\\", "....", "xxxx", "----", "||||", "ooo", "++++", "//...")
_MARKERS = "os^DvPX<>p"
_FILLS = ("full", "none", "left", "bottom")
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)), (0, (4, 1, 1, 1, 1, 1)))
_BREAK = re.compile(r"(?<![=*])(?= [^=])|(?<=[-/])")
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def look(index: int) -> Json:
    """The first forty differ in their markers alone."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "fillstyle": _FILLS[index // len(_MARKERS) % len(_FILLS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def text_width(text: str, size: float = SMALL) -> float:
    """Of its longest line, in inches."""
    font = FontProperties(size=size)
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n")) / 72


def wrap(text: str, inches: float, size: float = SMALL) -> str:
    """Break after spaces, hyphens and slashes, or else anywhere. Nothing is cut off."""
    rest, lines = _NOT_IN_XML.sub(" ", printable(text)).strip(), []
    while len(rest) > 1 and text_width(rest, size) > inches:
        fits = max(1, bisect(range(1, len(rest)), inches, key=lambda end: text_width(rest[:end], size)))
        breaks = [found.start() for found in _BREAK.finditer(rest) if 0 < found.start() <= fits]
        end = breaks[-1] if breaks else fits
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return "\n".join([*lines, rest])
