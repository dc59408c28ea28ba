"""Code and what it printed, as HTML."""

import html
import re

from coherence_eval.authoring.templates import PICTURE_SUFFIX

# Quarto and MyST keep a cell's options, with its figure's caption and alt text, in such comments.
_CELL_OPTION = re.compile(r"^(?:#|//|%%) ?\|.*\n?", re.MULTILINE)
_ALT_TEXT = re.compile(r"""\balt=(?:"[^"\n]*"|'[^'\n]*')""")
_QUOTED_PICTURE = re.compile(
    rf"""(["'])[^"'\n]{{0,255}}{PICTURE_SUFFIX}\1|(?<=savefig\()[fr]?(["'])[^"'\n]{{0,255}}\2"""
)
_WORD = re.compile(r"[\w.%+-]+\(?")
_PICTURE_NAME = re.compile(rf"\w{PICTURE_SUFFIX}\.?$")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{72,}(?:(?:\\?\n|\\n)[A-Za-z0-9+/]{72,})*=*")


def code_as_html(code: str) -> str:
    return f"<pre>{html.escape(code)}</pre>"


def cell_as_html(code: str) -> str:
    """A cell names the picture that it loads or saves, and the picture stands right below it."""
    code = _BASE64.sub("…", _ALT_TEXT.sub("alt=…", _CELL_OPTION.sub("", code)))
    code = _QUOTED_PICTURE.sub(lambda quoted: f"{quoted[0][-1]}…{quoted[0][-1]}", code)
    return code_as_html(_WORD.sub(lambda word: "…" if _PICTURE_NAME.search(word[0]) else word[0], code))
