"""Text that gives the answer away: captions, and the pictures' file names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from coherence_eval.authoring.document import Block, Figure, Paragraph
from coherence_eval.authoring.templates import PICTURE_SUFFIX

_MAX_ITALIC_CAPTION = 400
# "Figure 2: A pot" is a caption, and "Figure 2 shows a pot" is not.
_FIGURE_LABEL = re.compile(
    r"(?i:fig(?:ure|ura)?\.?|image|photo|picture|illustration|plate|abb(?:ildung)?\.?|[图圖図])\s*"
    r"\d++(?:[.-]\d+)*+[a-z]?(?:\s*[.:：|—–-]|\s+[A-Z\u4e00-\u9fff]|$)"
)
_FILE_NAME = re.compile(rf"([^/\\{{}}]{{1,255}}{PICTURE_SUFFIX})(?:[?#].*)?$")


def without_captions(blocks: list[Block]) -> Iterator[Block]:
    for index, block in enumerate(blocks):
        before = blocks[index - 1] if index else None
        after = blocks[index + 1] if index + 1 < len(blocks) else None
        if isinstance(block, Figure) or not _is_caption(block, before, after):
            yield block


def without_file_names(blocks: list[Block]) -> list[Block]:
    sources = [block.source for block in blocks if isinstance(block, Figure) and not block.source.startswith("data:")]
    names = {match[1] for source in sources if (match := _FILE_NAME.search(unquote(source)))}
    # The prompt's own marker would count as one more placeholder.
    alternatives = [r"\[IMAGE_PLACEHOLDER\]", *(rf"(?<![A-Za-z0-9]){re.escape(name)}" for name in sorted(names))]
    pattern = re.compile("|".join(alternatives))
    return [
        replace(block, text=pattern.sub("…", block.text)) if isinstance(block, Paragraph) else block for block in blocks
    ]


def _is_caption(paragraph: Paragraph, before: Block | None, after: Block | None) -> bool:
    if paragraph.caption:
        return True
    if isinstance(before, Figure) and paragraph.italic and len(paragraph.text) <= _MAX_ITALIC_CAPTION:
        return True
    beside_a_figure = isinstance(before, Figure) or isinstance(after, Figure)
    return beside_a_figure and bool(_FIGURE_LABEL.match(paragraph.text))
