"""Text that gives the answer away: captions, and the pictures' file names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from coherence_eval.authoring.document import Block, Figure, Paragraph
from coherence_eval.authoring.templates import PICTURE_SUFFIX

_MAX_ITALIC_CAPTION = 400
_MAX_SUB_LABEL = 400
# "Figure 2: A pot" is a caption, and "Figure 2 shows a pot" is not.
FIGURE_LABEL = re.compile(
    r"(?i:fig(?:ure|ura)?\.?|image|photo|picture|illustration|screenshot|plate|abb(?:ildung)?\.?|рис(?:унок)?\.?|[图圖図])"
    r"\s*(?:[A-Z][.-]?)?\d++(?:[.\-–‑]\d+)*+[a-z]?(?:\s*[.:：|—–-]|\s+[A-Z\u3040-\u9fff]|\s+\(a\) [A-Z]|$)"
)
_MARKER = r"(?:[(（]\s?(?:{0})\s?[)）]|(?:{0})(?:[)）]|\.(?=\s)))"
SUB_LABEL = re.compile(_MARKER.format(r"[a-zA-Zａ-ｚ]|[ivx]{2,4}|[IVX]{2,4}|(?<=[(（])\d"))
FIRST_SUB_LABEL = re.compile(_MARKER.format(r"[aAａiI]|(?<=[(（])1"))
_REFERENCE = re.compile(r"(?i)(?:\b(?:in|see|of|to|and|by|from|on|with|at|cf\.)|[(（,如见見])\s*$")
_FILE_NAME = re.compile(rf"([^/\\{{}}]{{1,255}}{PICTURE_SUFFIX})(?:[?#].*)?$")


def without_captions(blocks: list[Block]) -> Iterator[Block]:
    captions = {index for index in range(len(blocks)) if _is_caption(blocks, index)}
    for start, end in _labelled_figures(blocks):
        captions.update(_sub_labels_and_caption(blocks, start, end))
    return (block for index, block in enumerate(blocks) if isinstance(block, Figure) or index not in captions)


def has_label_and_caption(text: str) -> bool:
    """Whether a sub-label has run together with the caption after it."""
    if not SUB_LABEL.match(text) or not (label := FIGURE_LABEL.search(text)) or label.end() == len(text):
        return False
    before = text[: label.start()]
    return label[0][0] not in "fips" and not SUB_LABEL.fullmatch(before.strip()) and not _REFERENCE.search(before)


def without_file_names(blocks: list[Block]) -> list[Block]:
    sources = [block.source for block in blocks if isinstance(block, Figure) and not block.source.startswith("data:")]
    names = {match[1] for source in sources if (match := _FILE_NAME.search(unquote(source)))}
    # The prompt's own marker would count as one more placeholder.
    alternatives = [r"\[IMAGE_PLACEHOLDER\]", *(rf"(?<![A-Za-z0-9]){re.escape(name)}" for name in sorted(names))]
    pattern = re.compile("|".join(alternatives))
    return [
        replace(block, text=pattern.sub("…", block.text)) if isinstance(block, Paragraph) else block for block in blocks
    ]


def _is_caption(blocks: list[Block], index: int) -> bool:
    paragraph = blocks[index]
    if isinstance(paragraph, Figure):
        return False
    after_figure, before_figure = _is_figure(blocks, index - 1), _is_figure(blocks, index + 1)
    if paragraph.caption or (after_figure and _is_short_italic(paragraph)):
        return True
    is_label = FIGURE_LABEL.match(paragraph.text) or SUB_LABEL.fullmatch(paragraph.text)
    return (after_figure or before_figure) and bool(is_label)


def _is_figure(blocks: list[Block], index: int) -> bool:
    return 0 <= index < len(blocks) and isinstance(blocks[index], Figure)


def _is_short_italic(paragraph: Paragraph) -> bool:
    return paragraph.italic and len(paragraph.text) <= _MAX_ITALIC_CAPTION


def _is_sub_label(block: Block) -> bool:
    return isinstance(block, Paragraph) and len(block.text) <= _MAX_SUB_LABEL and bool(SUB_LABEL.match(block.text))


def _labelled_figures(blocks: list[Block]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of pictures and possible sub-labels."""
    start = None
    for index, block in enumerate(blocks):
        if isinstance(block, Figure):
            start = index if start is None else start
        elif start is not None and (not _is_sub_label(block) or has_label_and_caption(block.text)):
            yield start, index
            start = None


def _sub_labels_and_caption(blocks: list[Block], start: int, end: int) -> list[int]:
    """Only the caption after them tells sub-labels from a lettered list."""
    caption = blocks[end]
    assert isinstance(caption, Paragraph)
    is_merged = has_label_and_caption(caption.text)
    labels = {k: block for k in range(start, end) if isinstance(block := blocks[k], Paragraph)}
    if any(label.caption for label in labels.values()) and not FIGURE_LABEL.match(caption.text):
        return []
    if not is_merged and end - 1 not in labels:
        return []
    last_picture = max(k for k in range(start, end) if k not in labels)
    # Where "(a)" comes before the first picture, the letters are a list's.
    first = next((k for k, label in labels.items() if FIRST_SUB_LABEL.match(label.text)), last_picture)
    own = [k for k in labels if k >= first]
    markers = sum(bool(SUB_LABEL.match(word)) for k in own for word in labels[k].text.split())
    one_each = max(markers, len(own)) <= end - start - len(labels)
    if is_merged or caption.caption or FIGURE_LABEL.match(caption.text):
        # A list can also stand before a caption that heads the next picture.
        return [*own, end] if one_each or not _is_figure(blocks, end + 1) else []
    return [*own, end] if one_each and _is_short_italic(caption) else []
