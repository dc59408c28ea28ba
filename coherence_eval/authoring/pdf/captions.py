"""The lines that belong to a picture: its caption, its sub-label, and text drawn in the figure."""

from itertools import pairwise

from coherence_eval.authoring.leaks import FIGURE_LABEL, FIRST_SUB_LABEL, SUB_LABEL, has_label_and_caption
from coherence_eval.authoring.pdf.layout import BodyStyle, Box, Illustration, Line, Page, Picture, rows
from coherence_eval.authoring.pdf.sentences import ends_sentence

_MIN_POINTS = 30  # an icon has no caption
_MAX_CAPTION_LINES = 20
_MAX_WORDS_IN_A_FIGURE = 8  # on a line in the body's size
# In font sizes.
_LABEL_REACH = 3
_CAPTION_REACH = 6

_Stack = list[Line]


def illustrations(page: Page, body: BodyStyle) -> tuple[list[Line], list[Illustration]]:
    """The lines that are left, and the pictures row by row, each with its own."""
    pictures = [picture for row in rows(page.pictures) for picture in row]
    finder = _Finder(page, body)
    taken: set[Line] = set()
    found = []
    # Backwards, so that what several pictures share follows the last of them.
    for picture in reversed(pictures):
        stacks = []
        for stack in finder.stacks_of(picture):
            if own := [line for line in stack if line not in taken]:
                stacks.append(own)
                taken.update(own)
        found.append(Illustration(picture, stacks))
    return [line for line in page.lines if line not in taken], found[::-1]


class _Finder:
    def __init__(self, page: Page, body: BodyStyle) -> None:
        self._body = body
        self._lines = sorted(page.lines, key=lambda line: -line.top)
        self._pictures = [each for each in page.pictures if max(each.width, each.top - each.bottom) >= _MIN_POINTS]
        self._page_wraps = any(
            line.text[0].islower() and body.is_next_line(above, line) for above, line in pairwise(page.lines)
        )
        self._captioned: set[Picture] = set()

    def stacks_of(self, picture: Picture) -> list[_Stack]:
        """To be asked from the last picture to the first."""
        if picture not in self._pictures:
            return []
        inside = [line for line in self._lines if picture.bottom < line.middle < picture.top]
        inside = [line for line in inside if picture.left < line.centre < picture.right]
        below, captioned = self._below(picture)
        if captioned:
            self._captioned.add(picture)
        drawn = [[line] for line in inside if captioned or SUB_LABEL.fullmatch(line.text)]
        return [*self._above(picture, captioned), *drawn, *below]

    def _below(self, picture: Picture) -> tuple[list[_Stack], bool]:
        """What stands between the picture and its caption, with the caption, and whether there is one."""
        between: list[_Stack] = []
        # A shorter picture's label can be level with that of a taller one.
        floor = min(each.bottom for each in self._row(picture))
        boxes: list[Line | Picture] = [*self._lines, *self._pictures]
        for box in sorted((box for box in boxes if box.middle < picture.bottom), key=lambda box: -box.top):
            if floor - box.top > _CAPTION_REACH * self._body.size:
                break
            if any(box in stack for stack in between):
                continue
            if isinstance(box, Line) and self._opens_caption(box, between) and not self._is_anothers(box, picture):
                caption = self._stack(box, picture)
                if self._heads_a_picture(caption, floor - box.top) and not self._are_set_as_labels(between, picture):
                    break
                return [*between, caption], True
            if not box.shares_columns(picture):
                continue
            if isinstance(box, Picture):
                if box in self._captioned and self._are_upper_labels(between, picture):
                    return between, True
                break
            if SUB_LABEL.match(box.text):
                between.append(self._stack(box, picture))
            elif self._is_prose(box):
                break
            else:
                between.append([box])
            floor = min(floor, between[-1][-1].bottom)
        return between[:1] if self._is_lone_label(between, picture) else [], False

    def _above(self, picture: Picture, captioned: bool) -> list[_Stack]:
        over = [line for line in self._lines if line.middle > picture.top]
        for line in reversed(over[-_MAX_CAPTION_LINES:]):
            is_label = SUB_LABEL.match(line.text) and line.shares_columns(picture)
            if not is_label and (captioned or not self._opens_caption(line, []) or self._is_anothers(line, picture)):
                continue
            stack = self._stack(line, picture)
            if not -line.size < stack[-1].bottom - picture.top < _LABEL_REACH * line.size:
                continue
            if any(other.top < stack[-1].middle and other.shares_columns(picture) for other in over):
                continue
            if any(0 < each.bottom - line.middle < _CAPTION_REACH * line.size for each in self._pictures):
                continue
            if not is_label or SUB_LABEL.fullmatch(line.text) or (captioned and self._is_set_as_label(line, picture)):
                return [stack]
        return []

    def _stack(self, first: Line, picture: Picture) -> _Stack:
        """A caption or a sub-label, from its first line to its last."""
        stack = [first]
        for line in self._lines:
            if line.middle >= stack[-1].bottom or not line.shares_columns(stack[-1]):
                continue
            if len(stack) == _MAX_CAPTION_LINES or not self._continues(stack, line, picture):
                break
            stack.append(line)
        return stack

    def _continues(self, stack: _Stack, line: Line, picture: Picture) -> bool:
        last, size = stack[-1], self._body.size
        if not self._body.is_next_line(last, line) or FIGURE_LABEL.match(line.text):
            return False
        if SUB_LABEL.match(stack[0].text) and SUB_LABEL.match(line.text):
            return False
        if line.is_smaller(size) or (line.italic and last.italic):
            return not line.is_larger(last.size)
        if not line.is_sized(last.size) or (last.italic and len(line.text) > 20):
            return False
        if FIGURE_LABEL.fullmatch(last.text):
            return line.italic or abs(line.centre - last.centre) < size or not ends_sentence(line.text)
        # Set like the body, it goes on only from a line that had no room for another word.
        filled = last.width + line.first_word_width
        if filled < max(each.width for each in [*stack, line]) - size:
            return False
        if line.text[0].islower() or last.text[-1] in ",-":
            return not ends_sentence(last.text, line.text) and filled >= self._unfinished_width(picture)
        if not self._page_wraps and abs(line.centre - last.centre) >= 1:
            return False
        above_and_below = (each.width for each in self._lines if each.shares_columns(last) and each.is_sized(size))
        measure = max(above_and_below, default=0) if ends_sentence(last.text) else 0
        return filled >= 0.85 * max(picture.width, measure) or (
            abs(line.centre - last.centre) < 1 and line.left > last.left + size
        )

    def _unfinished_width(self, picture: Picture) -> float:
        """Of the line above the picture, if its sentence may go on below the caption. Otherwise 0."""
        above = [line for line in self._lines if line.middle > picture.top and line.shares_columns(picture)][-1:]
        is_open = above and self._is_prose(above[0]) and not above[0].bold and above[0].text[-1].isalnum()
        return min(above[0].width, picture.width) if is_open else 0

    def _opens_caption(self, line: Line, between: list[_Stack]) -> bool:
        if has_label_and_caption(line.text):
            return True
        if not FIGURE_LABEL.match(line.text):
            return False
        # "Figure 2." can also be where a sentence of the body ends.
        return not any(
            self._body.is_next_line(above, line) and above.is_sized(line.size) and self._is_prose(above)
            for above in self._lines
            if not any(above in stack for stack in between) and not ends_sentence(above.text)
        )

    def _is_anothers(self, caption: Line, picture: Picture) -> bool:
        """Whether a column's worth of text parts the caption from the picture."""
        if caption.shares_columns(picture):
            return False
        return any(
            line.shares_columns(caption) and picture.bottom < line.middle < picture.top and self._is_prose(line)
            for line in self._lines
        )

    def _is_prose(self, line: Line) -> bool:
        if line.is_smaller(self._body.size):
            return False
        words = [word for word in line.text.split() if any(map(str.isalpha, word))]
        is_long = len(words) > _MAX_WORDS_IN_A_FIGURE or sum(letter >= "\u2e80" for letter in line.text) > 20
        return is_long or ends_sentence(line.text) or (line.bold and line.is_larger(self._body.size))

    def _heads_a_picture(self, caption: _Stack, gap_above: float) -> bool:
        reach = min(gap_above, _LABEL_REACH * self._body.size)
        return any(0 < caption[-1].middle - each.top < reach + caption[-1].size / 2 for each in self._pictures)

    def _row(self, picture: Picture) -> list[Picture]:
        return [each for each in self._pictures if each.bottom < picture.top and picture.bottom < each.top]

    def _are_set_as_labels(self, stacks: list[_Stack], picture: Picture) -> bool:
        return all(self._is_set_as_label(stack[0], picture) for stack in stacks)

    def _is_set_as_label(self, line: Line, picture: Picture) -> bool:
        row = self._row(picture)
        whole = Box(row[0].left, 0, row[-1].right, 0)
        centred = any(
            abs(line.centre - each.centre) < line.size and line.width < each.width for each in (picture, whole)
        )
        return centred or len(row) > 1 or line.is_smaller(self._body.size)

    def _are_upper_labels(self, stacks: list[_Stack], picture: Picture) -> bool:
        """Whether these can stand between two rows of one figure, and are no step of a lettered list."""
        if not stacks:
            return True
        first = stacks[0][0]
        if not SUB_LABEL.match(first.text):
            return False
        return self._is_set_as_label(first, picture) or (len(stacks) == 1 and self._is_lettered_from_below(picture))

    def _is_lettered_from_below(self, picture: Picture) -> bool:
        """Whether the page's "(a)" is under a picture. In a list of steps it comes before the first."""
        return any(
            0 < each.bottom - line.middle < _LABEL_REACH * line.size and each.top >= picture.top
            for line in self._lines
            if FIRST_SUB_LABEL.match(line.text)
            for each in self._pictures
        )

    def _is_lone_label(self, stacks: list[_Stack], picture: Picture) -> bool:
        """Whether the first is a sub-label although no caption follows."""
        if not stacks or not SUB_LABEL.match((first := stacks[0][0]).text):
            return False
        if min(each.bottom for each in self._row(picture)) - first.top > _LABEL_REACH * first.size:
            return False
        is_list = any(SUB_LABEL.match(stack[0].text) and abs(stack[0].left - first.left) < 1 for stack in stacks[1:])
        return bool(SUB_LABEL.fullmatch(first.text)) or (not is_list and self._is_set_as_label(first, picture))
