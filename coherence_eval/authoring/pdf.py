"""A PDF's text and embedded pictures. Text keeps the file's order; pictures join it by their place on the page."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from statistics import median
from typing import Any

from PIL import Image

from coherence_eval.authoring.document import Block, Document, Figure, Paragraph, check_figure_count
from coherence_eval.authoring.pictures import ICON, Unusable, prepare
from coherence_eval.data.images import MAX_SIDE
from coherence_eval.problems import needs_extra

MAX_PAGES = 2_000

_MARGIN = 0.06  # of the page's height
_MIN_POINTS = 30  # an icon can have any number of pixels


@dataclass(frozen=True)
class _Placed:
    """A line or a picture, in points, with y upwards."""

    block: Block
    left: float
    bottom: float
    right: float
    top: float


def read_pdf(data: bytes) -> Document:
    with needs_extra("pdf"):
        import pypdfium2 as pdfium

    pages = []
    figure_count = 0
    try:
        with pdfium.PdfDocument(data) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Unusable(f"over the limit of {MAX_PAGES:,} pages")
            for number, page in enumerate(pdf, 1):
                images = list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
                figure_count += len(images)
                check_figure_count(figure_count)
                turn = pdfium.PdfMatrix().rotate(page.get_rotation())
                figures = [_figure(image, turn, f"page {number}, picture {k}") for k, image in enumerate(images, 1)]
                lines = list(_lines(page.get_textpage(), turn))
                _, bottom, _, top = turn.on_rect(*page.get_bbox())
                pages.append((lines, figures, _outermost(lines, bottom, top)))
                page.close()
            title = pdf.get_metadata_value("Title")
    except pdfium.PdfiumError as error:
        raise Unusable("unreadable", error) from None
    repeats = Counter(text for _, _, outermost in pages for text in set(outermost.values()))
    running = {text for text, count in repeats.items() if count >= max(3, len(pages) / 2)}
    blocks: list[Block] = []
    for lines, figures, outermost in pages:
        furniture = [line for line, text in outermost.items() if text in running or text.isdecimal()]
        blocks += _paragraphs(_reading_order([line for line in lines if line not in furniture], figures))
    return Document(title, blocks)


def _lines(textpage: Any, turn: Any) -> Iterator[_Placed]:
    from pypdfium2 import raw

    characters = "".join(chr(raw.FPDFText_GetUnicode(textpage, index)) for index in range(textpage.count_chars()))
    for line in re.finditer(r"\S(?:[^\r\n]*\S)?", characters):
        ends = [turn.on_rect(*textpage.get_charbox(index, loose=True)) for index in (line.start(), line.end() - 1)]
        left, bottom, right, top = zip(*ends, strict=True)
        # PDFium gives UTF-16 code units, and U+0002 for a hyphen that ended a line.
        text = line[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x02", "")
        yield _Placed(Paragraph(text), min(left), min(bottom), max(right), max(top))


def _figure(image: Any, turn: Any, source: str) -> _Placed:
    # Bounds and pixels follow only the picture's own matrix, so give it those of what holds it.
    form = image.container
    while form is not None:
        image.transform(form.get_matrix())
        form = form.container
    image.transform(turn)
    left, bottom, right, top = image.get_bounds()
    is_icon = min(right - left, top - bottom) < _MIN_POINTS
    picture = Unusable(ICON, "as shown on the page") if is_icon else prepare(partial(_pixels, image))
    return _Placed(Figure(source, picture), left, bottom, right, top)


def _pixels(image: Any) -> Image.Image:
    from pypdfium2 import PdfiumError

    try:
        if max(image.get_px_size()) > MAX_SIDE:
            raise Unusable("unreadable", f"over the limit of {MAX_SIDE:,} px a side")
        pixels: Image.Image = image.get_bitmap(render=True).to_pil()
    except PdfiumError:
        raise Unusable("unreadable") from None
    return pixels


def _text(line: _Placed) -> str:
    return line.block.text if isinstance(line.block, Paragraph) else ""


def _outermost(lines: list[_Placed], bottom: float, top: float) -> dict[_Placed, str]:
    """The lines that could be a header, a footer or a page number, each with the text that would repeat."""
    margin = _MARGIN * (top - bottom)
    # In the margin a number that changes is the page's. Further in, it may be a step's.
    return {
        line: _text(line) if bottom + margin < line.bottom < top - margin else re.sub(r"\d+", "0", _text(line))
        for line in ([pick(lines, key=lambda line: line.top) for pick in (min, max)] if lines else [])
    }


def _reading_order(lines: list[_Placed], figures: list[_Placed]) -> list[_Placed]:
    columns = [lines[:1]]
    for previous, line in pairwise(lines):
        if line.bottom > previous.top:
            columns.append([])
        columns[-1].append(line)
    filled = [list(column) for column in columns]
    for figure in _row_by_row(figures):
        distances = [_distance(figure, column) for column in columns]
        column = filled[distances.index(min(distances))]
        below = (k for k, entry in enumerate(column) if _text(entry) and entry.bottom + entry.top < 2 * figure.top)
        column.insert(next(below, len(column)), figure)
    return [entry for column in filled for entry in column]


def _row_by_row(figures: list[_Placed]) -> list[_Placed]:
    rows: list[list[_Placed]] = []
    for figure in sorted(figures, key=lambda figure: -figure.top):
        if not rows or (figure.top + figure.bottom) / 2 < rows[-1][0].bottom:
            rows.append([])
        rows[-1].append(figure)
    return [figure for row in rows for figure in sorted(row, key=lambda figure: figure.left)]


def _distance(figure: _Placed, column: list[_Placed]) -> float:
    if not column:
        return 0
    # Medians, since a title can span every column.
    left, right = median(line.left for line in column), median(line.right for line in column)
    across = max(0, left - figure.right, figure.left - right)
    return across + max(0, column[-1].bottom - figure.top, figure.bottom - column[0].top)


def _paragraphs(entries: list[_Placed]) -> Iterator[Block]:
    for is_text, run in groupby(entries, key=lambda entry: isinstance(entry.block, Paragraph)):
        lines = list(run)
        if not is_text:
            yield from (entry.block for entry in lines)
            continue
        text = _text(lines[0])
        for previous, line in pairwise(lines):
            if abs(previous.bottom - line.top) > 0.6 * (line.top - line.bottom):
                yield Paragraph(text)
                text = ""
            text = f"{text} {_text(line)}".lstrip()
        yield Paragraph(text)
