"""Running headers, footers and page numbers.

A header's words can change on every page, so it is known by its place: a band at the page's edge that the body
never enters. Since headings can have such a band too, what stands there must also behave like a header.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from coherence_eval.authoring.leaks import FIGURE_LABEL, SUB_LABEL
from coherence_eval.authoring.pdf.layout import BodyStyle, Line, Page, body_style, rows
from coherence_eval.authoring.pdf.sentences import ends_sentence

# Of the page's height.
_MARGIN = 0.06
_HEADER_ZONE = 0.07  # further in, a large line that recurs is a heading
_WIDE_MARGIN = 0.09
_EDGE_ZONE = 0.25
_MAX_SIZE = 0.026  # a slide's title is larger

_MAX_ROWS = 3
_MAX_ENLARGEMENT = 1.12  # over the body
_DRIFT = 2  # points
_MAX_LINE_HEIGHT = 50  # points
_NEARBY = (-4, -3, -2, -1, 1, 2, 3, 4)  # pages

_ROMAN = r"(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_NUMBER = rf"(?:[A-Z\d]{{1,2}}[-–])?(\d{{1,4}}|{_ROMAN})(?: ?(?:/|of|von|de|sur) ?\d+)?"
_ONLY_A_NUMBER = re.compile(rf"(?i)[-–—\[( ]*{_NUMBER}[-–—\]) ]*")
_PAGE_NUMBER = re.compile(
    rf"(?i)^{_NUMBER}(?:\t| [|·•])|(?:\t|[|·•] ){_NUMBER}$|\b(?:page|seite|página|pagina|p\.) {_NUMBER}\b"
    r"|第 ?(\d+) ?[页頁]"
)
_LOOSE_NUMBER = re.compile(rf"(?i)^{_NUMBER} |(?<=\s){_NUMBER}$")
_STEP = re.compile(
    r"(?i)(?:step|slide|task|exercise|question|example|day|schritt|étape|paso|passo|шаг|步骤|手順|ステップ)\s*\d"
    r"|第 ?\w{1,3} ?步|\d+[.)] "
)
_FOOTNOTE = re.compile(r"[*∗†‡]|\d{1,3} ?[^\W\d]")
_NUMBERING = re.compile(
    rf"(?i)\b(?:chapter|section|part|appendix|kapitel|chapitre|{_ROMAN})\b|第 ?\w{{1,3}} ?章|[\W\d]"
)


@dataclass(frozen=True, eq=False)
class _Edge:
    """The rows at a page's top or foot, as far as the first gap."""

    page: int
    at_top: bool
    lines: list[Line]  # the outermost first
    depth: float  # of the inner side, as a share of the page's height
    gap: float  # to the next line or picture, in font sizes
    before_lower_case: bool


def without_furniture(pages: list[Page]) -> list[Page]:
    # Twice, since a page number can stand a line away from the header. Further in, the body can repeat itself too.
    for trust_repeats in (True, False):
        furniture = _furniture(pages, trust_repeats)
        pages = [replace(page, lines=[line for line in page.lines if line not in furniture]) for page in pages]
    return pages


def _furniture(pages: list[Page], trust_repeats: bool) -> set[Line]:
    page_rows = [rows(page.lines) for page in pages]
    inner = [[line for row in each[1:-1] for line in row] for each in page_rows]
    body = body_style(inner if any(inner) else [page.lines for page in pages])
    edges = [
        edge
        for number, (page, each) in enumerate(zip(pages, page_rows, strict=True))
        for edge in (_edge(number, page, each, body, at_top=True), _edge(number, page, each[::-1], body, at_top=False))
        if edge
    ]
    numbered = _numbered(edges, body)
    signs = _Signs(pages, edges, body, numbered)
    bands = list(_free_bands([edge for edge in edges if not signs.is_prose(edge)], pages, body))
    running = [edge for band in bands if signs.are_running(band, trust_repeats) for edge in band]
    found = {
        *(line for edge in running for line in edge.lines if not signs.is_heading(line, edge)),
        *(line for band in bands for edge in band for line in edge.lines if numbered.get(line)),
        *(line for line in numbered if _ONLY_A_NUMBER.fullmatch(line.text)),
        *(_constant(pages, page_rows, body) if trust_repeats else ()),
    }
    # What recurs more often within the pages than at their edges is the body's.
    at_edges = {line for edge in edges for line in edge.lines} | found
    balance: Counter[str] = Counter()
    for line in (line for page in pages for line in page.lines):
        balance[line.text] += -1 if line in at_edges else 1
    return {line for line in found if line in numbered or line.text.isdecimal() or balance[line.text] <= 1}


def _edge(number: int, page: Page, inwards: list[list[Line]], body: BodyStyle, *, at_top: bool) -> _Edge | None:
    lines: list[Line] = []
    for count, row in enumerate(inwards[:_MAX_ROWS], 1):
        lines += row
        following = inwards[count] if count < len(inwards) else []
        top, bottom = max(line.top for line in row), min(line.bottom for line in row)
        gaps = (bottom - line.top if at_top else line.bottom - top for line in following)
        gap = min(gaps, default=page.height) / body.size
        depth = (page.height - bottom if at_top else top) / max(1, page.height)
        if depth > _EDGE_ZONE:
            break
        if gap > min(body.leading + 0.5, 1.2):
            lower_case = at_top and bool(following) and following[0].text[0].islower() and len(following[0].text) > 40
            to_pictures = (bottom - each.top if at_top else each.bottom - top for each in page.pictures)
            gap = min([gap, *(each / body.size for each in to_pictures if each > -body.size)])
            return _Edge(number, at_top, lines, depth, gap, lower_case)
    return None


def _free_bands(edges: list[_Edge], pages: list[Page], body: BodyStyle) -> Iterator[list[_Edge]]:
    """Edges that share their place, where hardly any page has body text."""

    def place(line: Line, number: int, at_top: bool) -> tuple[bool, float, float]:
        height = pages[number].height
        return at_top, round(height), height - line.middle if at_top else line.middle

    at_edges = {line for edge in edges for line in edge.lines}
    entered = Counter(
        spot
        for page in pages
        for spot in {
            (round(page.height), y)
            for line in page.lines
            if line not in at_edges and not line.is_larger(body.size)
            for y in range(round(line.bottom), round(min(line.top, line.bottom + _MAX_LINE_HEIGHT)) + 1)
        }
    )
    placed = sorted(((place(edge.lines[0], edge.page, edge.at_top), edge) for edge in edges), key=lambda pair: pair[0])
    bands = [[edge] for _, edge in placed[:1]]
    for (previous, _), (current, edge) in pairwise(placed):
        if current[:2] != previous[:2] or current[2] - previous[2] > _DRIFT:
            bands.append([])
        bands[-1].append(edge)
    for band in bands:
        free = [
            edge
            for edge in band
            if all(4 * entered[round(pages[edge.page].height), round(line.middle)] <= len(band) for line in edge.lines)
        ]
        if free:
            yield sorted(free, key=lambda edge: edge.page)


def _numbered(edges: list[_Edge], body: BodyStyle) -> dict[Line, bool]:
    """The lines with a number that counts the pages, and whether it is also set as a page number is."""
    found = [
        (line, edge.page, _value(match) - edge.page, pattern is not _LOOSE_NUMBER)
        for edge in edges
        for line in edge.lines
        if line.size <= 1.5 * body.size
        for pattern in (_LOOSE_NUMBER, _PAGE_NUMBER, _ONLY_A_NUMBER)
        for match in ([pattern.fullmatch(line.text)] if pattern is _ONLY_A_NUMBER else pattern.finditer(line.text))
        if match and (pattern is _ONLY_A_NUMBER or not ends_sentence(line.text))
    ]
    counted = {(page, offset) for _, page, offset, _ in found}
    return {
        line: certain and not (line.is_larger(body.size) and line.text[0].isdigit() and line.text[-1].isalpha())
        for line, page, offset, certain in found
        if any((page + step, offset) in counted for step in _NEARBY) or (certain and offset == 1)
        if certain or not (line.bold or _STEP.match(line.text) or FIGURE_LABEL.match(line.text))
    }


def _value(match: re.Match[str]) -> int:
    number = next(filter(None, match.groups()))
    if number.isdecimal():
        return int(number)
    digits = [{"v": 5, "x": 10, "l": 50}.get(letter, 1) for letter in number.lower()]
    return sum(-digit if digit < following else digit for digit, following in pairwise([*digits, 0]))


def _constant(pages: list[Page], page_rows: list[list[list[Line]]], body: BodyStyle) -> Iterator[Line]:
    """Outermost lines that are a bare number, or that most pages have."""

    def repeating(line: Line, page: Page) -> str:
        # In the margin a number that changes is the page's. Further in, or in a heading, it may be a step's.
        in_margin = min(line.bottom, page.height - line.bottom) < _MARGIN * page.height
        is_heading = _STEP.match(line.text) or line.size > _MAX_ENLARGEMENT * body.size
        return re.sub(r"\d+", "0", line.text) if in_margin and not is_heading else line.text

    def stands_apart(line: Line, page: Page) -> bool:
        in_margin = min(line.bottom, page.height - line.top) < _MARGIN * page.height
        return in_margin or not any(body.is_next_line(line, one) or body.is_next_line(one, line) for one in page.lines)

    outermost = [
        {
            line: repeating(line, page)
            for row in each[:1] + each[-1:]
            for line in row
            if line.size <= max(_MAX_SIZE * page.height, body.size) and stands_apart(line, page)
        }
        for page, each in zip(pages, page_rows, strict=True)
    ]
    repeats = Counter(text for texts in outermost for text in set(texts.values()))
    for texts in outermost:
        for line, text in texts.items():
            if repeats[text] >= max(3, len(pages) / 2) or text.isdecimal():
                yield line


class _Signs:
    """What tells a running header from a heading or a line of the body."""

    def __init__(self, pages: list[Page], edges: list[_Edge], body: BodyStyle, numbered: dict[Line, bool]) -> None:
        self._pages, self._body, self._numbered = pages, body, numbered
        self._texts = {(edge.page, edge.at_top, line.text) for edge in edges for line in edge.lines}
        self._header_sizes = {
            line.size
            for edge in edges
            for line in edge.lines
            if edge.depth < _HEADER_ZONE and line.size <= _MAX_SIZE * pages[edge.page].height
            if self._recurs(line, edge)
        }
        outermost = {edge.lines[0] for edge in edges}
        self._titles: dict[str, list[tuple[int, Line]]] = defaultdict(list)
        for number, page in enumerate(pages):
            for line in page.lines:
                if len(line.text) < 100 and (line not in outermost or line.is_larger(body.size)):
                    self._titles[_name(line)].append((number, line))

    def are_running(self, band: list[_Edge], trust_repeats: bool) -> bool:
        lines = [(line, edge) for edge in band for line in edge.lines if not self.is_heading(line, edge)]
        labels = [(line, edge) for line, edge in lines if _is_label(line)]
        titled = {edge for line, edge in labels if self._repeats_a_title(line, edge)}
        signed = {edge for line, edge in lines if line in self._numbered}
        if trust_repeats:
            signed |= {edge for line, edge in labels if self._recurs(line, edge) and edge.gap >= 1}
        if 2 * len(band) >= len(self._pages):
            signed |= {edge for line, edge in labels if self._is_set_as_a_header(line, edge)}
        count = len({edge for _, edge in lines})
        return bool(titled or len(signed) >= 2) and 5 * len(titled | signed) >= 2 * count

    def is_prose(self, edge: _Edge) -> bool:
        """Whether it holds a footnote, or part of a paragraph."""
        lines = [line for line in edge.lines if not (self._numbered.get(line) or self._recurs(line, edge))]
        return any(
            (line.text[-1] in ".。,:：" and not self._repeats_a_title(line, edge))
            or (not edge.at_top and _FOOTNOTE.match(line.text) and line not in self._numbered)
            or (len(edge.lines) > 1 and line.text[0].islower() and len(line.text.split()) > 4)
            for line in lines
        )

    def is_heading(self, line: Line, edge: _Edge) -> bool:
        if self._numbered.get(line):
            return False
        if edge.depth < _HEADER_ZONE and line.size in self._header_sizes:
            return False
        if line.size > min(_MAX_ENLARGEMENT * self._body.size, _MAX_SIZE * self._pages[edge.page].height):
            return True
        is_step = _STEP.match(line.text) and not line.is_smaller(self._body.size)
        return bool(is_step) and not self._repeats_a_title(line, edge)

    def _recurs(self, line: Line, edge: _Edge) -> bool:
        return any((edge.page + step, edge.at_top, line.text) in self._texts for step in (-2, -1, 1, 2))

    def _repeats_a_title(self, line: Line, edge: _Edge) -> bool:
        return len(_name(line)) > 1 and any(
            number <= edge.page and (title.is_larger(line.size) or (title.bold and not line.bold))
            for number, title in self._titles.get(_name(line), [])[:20]
            if not _STEP.match(line.text) or title.text == line.text
        )

    def _is_set_as_a_header(self, line: Line, edge: _Edge) -> bool:
        if not line.text[0].isalnum() or line.text[0].islower() or edge.gap < 1:
            return False
        if line.is_smaller(self._body.size):
            return True
        if line.bold or line.is_larger(self._body.size):
            return False
        return line.italic or edge.before_lower_case or (edge.depth < _WIDE_MARGIN and edge.gap > 2)


def _name(line: Line) -> str:
    return _NUMBERING.sub("", line.text).casefold()


def _is_label(line: Line) -> bool:
    text = line.text
    return bool(_name(line)) and not (ends_sentence(text) or FIGURE_LABEL.match(text) or SUB_LABEL.match(text))
