"""A page's reading order: its lines column by column, with each picture where it stands."""

from itertools import pairwise
from statistics import median

from coherence_eval.authoring.pdf.layout import Box, Illustration, Line, Picture


def reading_order(lines: list[Line], illustrations: list[Illustration]) -> list[Line | Illustration]:
    if not lines:
        return list(illustrations)
    columns = [lines[:1]]
    for previous, line in pairwise(lines):
        if line.bottom > previous.top:
            columns.append([])
        columns[-1].append(line)
    filled: dict[Box, list[Line | Illustration]] = {_extent(column): list(column) for column in columns}
    for illustration in illustrations:
        picture = illustration.picture
        column = filled[_column_of(picture, list(filled))]
        below = (k for k, entry in enumerate(column) if isinstance(entry, Line) and entry.middle < picture.top)
        column.insert(next(below, len(column)), illustration)
    return [entry for column in filled.values() for entry in column]


def _extent(column: list[Line]) -> Box:
    # Medians, since a title can span every column.
    left, right = median(line.left for line in column), median(line.right for line in column)
    return Box(left, column[-1].bottom, right, column[0].top)


def _column_of(picture: Picture, columns: list[Box]) -> Box:
    def distance(column: Box) -> float:
        across = max(0, column.left - picture.right, picture.left - column.right)
        return across + max(0, column.bottom - picture.top, picture.bottom - column.top)

    nearest = min(columns, key=distance)
    if nearest.shares_columns(picture):
        return nearest
    # A float at the top of a column can be nearer to the text beside it than to its own.
    neighbours = [
        column
        for column in columns
        if column.shares_columns(picture) and not column.shares_columns(nearest)
        if column.bottom < nearest.top and nearest.bottom < column.top
    ]
    return min(neighbours, key=distance, default=nearest)
