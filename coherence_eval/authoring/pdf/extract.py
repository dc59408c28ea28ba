"""A PDF's lines and pictures, as PDFium finds them."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from PIL import Image

from coherence_eval.authoring.document import Figure, check_figure_count
from coherence_eval.authoring.pdf.layout import Line, Page, Picture
from coherence_eval.authoring.pictures import ICON, Unusable, prepare
from coherence_eval.data.images import MAX_SIDE
from coherence_eval.problems import needs_extra

MAX_PAGES = 2_000

_MIN_POINTS = 30  # an icon can have any number of pixels
_WIDE_GAP = 1.5  # font sizes
# PDFium gives U+0002, and no line break, for a hyphen that ends a line.
_LINE = re.compile(r"[^\s\x02](?:[^\r\n\x02]*[^\s\x02])?\x02?")
_WORD = re.compile(r"\S+")
_BOLD = re.compile(rb"(?i:bold|black|heavy|demi|-medi)|BX|CMB\d")
_ITALIC = re.compile(rb"(?i:ital|obli|slant)|(?:CM|SF)(?:TI|SL)|-It$")


def extract(data: bytes) -> tuple[str, list[Page]]:
    """The title and the pages."""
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
                _, bottom, _, top = turn.on_rect(*page.get_bbox())
                turn = turn.translate(0, -bottom)
                pictures = [_picture(image, turn, f"page {number}, picture {k}") for k, image in enumerate(images, 1)]
                pages.append(Page(top - bottom, list(_lines(page.get_textpage(), turn)), pictures))
                page.close()
            return pdf.get_metadata_value("Title"), pages
    except pdfium.PdfiumError as error:
        raise Unusable("unreadable", error) from None


def _lines(textpage: Any, turn: Any) -> Iterator[Line]:
    from pypdfium2 import raw

    def box(index: int) -> Any:
        return turn.on_rect(*textpage.get_charbox(index, loose=True))

    characters = "".join(chr(raw.FPDFText_GetUnicode(textpage, index)) for index in range(textpage.count_chars()))
    spans = (span for line in _LINE.finditer(characters) for span in _unmerged(line, box))
    for first, last in spans:
        words = [word.span() for word in _WORD.finditer(characters, first, last + 1)]
        left, bottom, right, top = zip(box(first), box(last), strict=True)
        inked = [index for start, end in words for index in range(start, end)]
        sizes, fonts = zip(*(_font(textpage, inked[len(inked) * k // 6]) for k in (1, 3, 5)), strict=True)
        # A bitmap font's nominal size says nothing.
        size = median(sizes) if median(sizes) > 2 else max(2, max(top) - min(bottom))
        gaps = [" "] * (len(words) - 1)
        for k in {0, len(gaps) - 1} if gaps else ():
            if box(words[k + 1][0])[0] - box(words[k][1] - 1)[2] > _WIDE_GAP * size:
                gaps[k] = "\t"
        text = "".join(characters[start:end] + gap for (start, end), gap in zip(words, [*gaps, ""], strict=True))
        # PDFium gives UTF-16 code units.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x02", "-")
        bold, italic = (all(map(style.search, fonts)) for style in (_BOLD, _ITALIC))
        yield Line(min(left), min(bottom), max(right), max(top), text, size, bold, italic)


def _unmerged(line: re.Match[str], box: Callable[[int], Any]) -> Iterator[tuple[int, int]]:
    """The first and last character of each line in it. After a drawing, PDFium can miss a line break."""

    def are_apart(a: Any, b: Any) -> bool:
        side = max(a[2] - a[0], a[3] - a[1], b[2] - b[0], b[3] - b[1])
        return bool((a[1] > b[3] or b[1] > a[3]) and math.dist(a[:2], b[:2]) > 3 * side)

    first, last = line.start(), line.end() - 1
    if are_apart(box(first), box(last)):
        inked = [index for index, character in enumerate(line[0], first) if not character.isspace()]
        for before, after in pairwise(inked):
            if are_apart(box(before), box(after)):
                yield first, before
                first = after
    yield first, last


def _font(textpage: Any, index: int) -> tuple[float, bytes]:
    """A character's size as shown, and its font's name."""
    from pypdfium2 import raw

    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(textpage, index, matrix)
    raw.FPDFText_GetFontInfo(textpage, index, name, len(name), None)
    size = abs(raw.FPDFText_GetFontSize(textpage, index)) * math.hypot(matrix.c, matrix.d)
    return size, name.value.rpartition(b"+")[2]


def _picture(image: Any, turn: Any, source: str) -> Picture:
    # Bounds and pixels follow only the picture's own matrix, so give it those of what holds it.
    form = image.container
    while form is not None:
        image.transform(form.get_matrix())
        form = form.container
    image.transform(turn)
    left, bottom, right, top = image.get_bounds()
    is_icon = min(right - left, top - bottom) < _MIN_POINTS
    picture = Unusable(ICON, "as shown on the page") if is_icon else prepare(partial(_pixels, image))
    return Picture(left, bottom, right, top, Figure(source, picture))


def _pixels(image: Any) -> Image.Image:
    from pypdfium2 import PdfiumError

    try:
        if max(image.get_px_size()) > MAX_SIDE:
            raise Unusable("unreadable", f"over the limit of {MAX_SIDE:,} px a side")
        pixels: Image.Image = image.get_bitmap(render=True).to_pil()
    except PdfiumError:
        raise Unusable("unreadable") from None
    return pixels
