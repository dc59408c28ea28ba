"""An HTML page as its reader sees it: the article's paragraphs and pictures, in order."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.element import NavigableString, PageElement, PreformattedString
from PIL import Image

from coherence_eval.authoring.decoding import decode_page
from coherence_eval.authoring.document import Block, Document, Figure, Paragraph, check_figure_count
from coherence_eval.authoring.pictures import ICON, MIN_SHORT_SIDE, Unusable, prepare

_NOT_THE_ARTICLE = (
    "title, script, style, template, nav, footer, select, textarea, iframe, video, audio, annotation, "
    "annotation-xml, svg *, [hidden], [role=navigation], [role=banner], [role=contentinfo], .headerlink, "
    ".footnote-backref, [style*='display:none'], [style*='display: none'], body > header:not(:has(h1)), "
    "button:not(:has(img))"
)
_CAPTIONS = "figcaption, .caption, .figcaption, .wp-caption-text, .thumbcaption, .gallerytext, .image-caption"
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("figcaption", "figure", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "tr", "ul"),
}
# Sphinx's table written as nested lists, innermost first.
_LIST_TABLE = {
    "div.list-table > ul > li > ul > li": "td",
    "div.list-table > ul > li > ul": "tr",
    "div.list-table > ul": "table",
}
_MATH_SIGNS = {"msup": "^", "mfrac": "/"}
_LINE_BREAK = "\u2028"  # carries a <br> through the folding of white space
_SPACES = re.compile(rf"[^\S{_LINE_BREAK}]+")

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


def read_page(data: bytes, open_picture: Callable[[str], Image.Image]) -> Document:
    markup, notes = decode_page(data)
    return replace(read_html(markup, open_picture), notes=notes)


def read_html(markup: str, open_picture: Callable[[str], Image.Image]) -> Document:
    page = BeautifulSoup(markup, "lxml", huge_tree=True)
    page_title = page.title.get_text() if page.title and not page.title.find_parent("svg") else ""
    pictures = page.find_all("img")
    check_figure_count(len(pictures))
    for element in page.select(_NOT_THE_ARTICLE):
        element.extract()
    article = page.select_one("main, [role=main]") or page
    inside = {id(element) for element in article.find_all("img")}
    outside = [
        Figure(str(element.get("src", "")), Unusable("hidden, or not in the page's article"))
        for element in pictures
        if id(element) not in inside
    ]
    _spell_out_layout(article)
    heading = article.find("h1")
    title = page_title or (heading.get_text() if heading else "")
    return Document(title, [*_blocks(article, open_picture), *outside])


def _spell_out_layout(article: Tag) -> None:
    """Put into the text what a browser draws: list markers, cell borders, exponents."""
    for selector, name in _LIST_TABLE.items():
        for element in article.select(selector):
            element.name = name
    for listing in article.find_all(["ol", "ul"]):
        start = str(listing.get("start", ""))
        for number, entry in enumerate(listing.find_all("li", recursive=False), int(start) if start.isdecimal() else 1):
            if words := _first_words(entry):
                words.insert_before(f"{number}. " if listing.name == "ol" else "- ")
    for row in article.find_all("tr"):
        cells = [words for cell in row.find_all(["td", "th"], recursive=False) if (words := _first_words(cell))]
        for words in cells[1:]:
            words.insert_before(" | ")
    for exponent in article.find_all("sup"):
        exponent.insert(0, "^")
    for formula in article.find_all(list(_MATH_SIGNS)):
        if first := formula.find(True):
            first.insert_after(_MATH_SIGNS[formula.name])
    for line_break in article.find_all("br"):
        line_break.replace_with(_LINE_BREAK)


def _first_words(element: Tag) -> PageElement | None:
    return next((text for text in element.strings if isinstance(text, NavigableString) and text.strip()), None)


def _blocks(article: Tag, open_picture: Callable[[str], Image.Image]) -> Iterator[Block]:
    captions = {id(element) for element in article.select(_CAPTIONS)}
    pieces: list[tuple[str, frozenset[str]]] = []
    # A stack, since unclosed tags nest deeper than Python recurses. None closes a block.
    stack: list[tuple[PageElement | None, frozenset[str]]] = [(None, frozenset()), (article, frozenset())]
    while stack:
        node, within = stack.pop()
        if isinstance(node, NavigableString) and not isinstance(node, PreformattedString):
            pieces.append((str(node), within))
        is_block = isinstance(node, Tag) and (node.name in (*_BLOCKS, "img", "svg") or id(node) in captions)
        if node is None or is_block:
            yield from _paragraph(pieces)
            pieces = []
        if not isinstance(node, Tag):
            continue
        if node.name == "img":
            yield from _figure(node, open_picture)
        elif node.name == "svg":
            yield Figure("<svg>", Unusable("inline SVG: link to it as a file"))
        else:
            if is_block:
                stack.append((None, within))
            within |= {"figcaption" if id(node) in captions else node.name}
            stack.extend((child, within) for child in reversed(node.contents))


def _paragraph(pieces: list[tuple[str, frozenset[str]]]) -> Iterator[Paragraph]:
    contexts = [within for text, within in pieces if text.strip()]
    if not contexts:
        return
    text = "".join(text for text, _ in pieces)
    if "pre" in contexts[0]:
        text = text.replace(_LINE_BREAK, "\n").strip("\n").rstrip()
    else:
        text = "\n".join(line.strip() for line in _SPACES.sub(" ", text).split(_LINE_BREAK)).strip().removeprefix("| ")
    italic = all(
        within & {"em", "i", "small", "sub"} for piece, within in pieces if piece.strip(" \t\n|" + _LINE_BREAK)
    )
    yield Paragraph(text, caption="figcaption" in contexts[0], italic=italic)


def _figure(element: Tag, open_picture: Callable[[str], Image.Image]) -> Iterator[Block]:
    def attribute(name: str) -> str:
        return str(element.get(name, "")).strip()

    # A lazily loaded picture has a stand-in as its src.
    source = attribute("data-src") or attribute("src") or attribute("srcset").split(" ")[0].rstrip(",")
    sides = [attribute(side).removesuffix("px") for side in ("width", "height")]
    if any(side.isdecimal() and 0 < float(side) < MIN_SHORT_SIDE for side in sides):
        yield Figure(source, Unusable(ICON, "as shown on the page"))
        return
    yield Figure(source, prepare(partial(open_picture, source)))
    if (title := attribute("title")) and title != attribute("alt"):
        yield Paragraph(title, caption=True)
