"""Reading the Markdown pages: their code blocks, shell commands, links and anchors."""

import re
import shlex
from collections import Counter
from functools import cache
from itertools import groupby

from markdown_it import MarkdownIt

from tests.support.data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_SEPARATORS = ("&&", "||", ";", "&", "|")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info.strip() in languages]


def commands(page):
    """The words of each simple command, in order. Redirections are dropped, and no shell ever sees them."""
    found = []
    for block in blocks(page, "bash", "sh", "shell"):
        for line in block.replace("\\\n", " ").splitlines():
            lexer = shlex.shlex(re.sub(r" \d?>>? ?\S+", "", line), posix=True, punctuation_chars="&|;")
            lexer.whitespace_split = True
            found += [list(words) for between, words in groupby(lexer, _SEPARATORS.__contains__) if not between]
    return found


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [one.attrs.get("href") or one.attrs["src"] for one in inline if one.type in ("link_open", "image")]


def anchors(page):
    """Those that GitHub gives the headings, where a repeated one is numbered."""
    tokens, seen, found = _tokens(page), Counter(), set()
    for heading in (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"):
        text = "".join(child.content for child in heading.children if child.type in ("text", "code_inline"))
        slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return found
