"""What every reader makes of a file: paragraphs and figures in reading order."""

from dataclasses import dataclass, field

from coherence_eval.authoring.pictures import Prepared, Unusable

MAX_FIGURES = 2_000


@dataclass(frozen=True)
class Paragraph:
    text: str
    caption: bool = False
    italic: bool = False


@dataclass(frozen=True)
class Figure:
    source: str  # as the document names it
    picture: Prepared | Unusable


Block = Paragraph | Figure


@dataclass(frozen=True)
class Document:
    title: str
    blocks: list[Block]
    notes: list[str] = field(default_factory=list)


def check_figure_count(count: int) -> None:
    if count > MAX_FIGURES:
        raise Unusable(f"over the limit of {MAX_FIGURES:,} pictures a document")
