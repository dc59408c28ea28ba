import pytest
from matplotlib.figure import Figure


class Drawn:
    """The figure that a command saved last."""

    figure = None

    @property
    def axes(self):
        return self.figure.axes[0]

    @property
    def legend(self):
        return [text.get_text().replace("\n", " ") for text in self.figure.legends[0].get_texts()]

    @property
    def text(self):
        return " ".join(" ".join(text.get_text().split()) for text in self.figure.texts)

    @property
    def lines(self):
        """The points of each entry of the legend."""
        return {name: line.get_xydata().tolist() for name, line in zip(self.legend, self.axes.lines, strict=True)}

    @property
    def intervals(self):
        """Those of each line, in the legend's order."""
        return [[list(ends[:, 1]) for ends in bars.get_segments()] for bars in self.axes.collections]

    @property
    def models(self):
        return [label.get_text().replace("\n", " | ") for label in self.axes.get_yticklabels()]

    @property
    def shares(self):
        return {name: [bar.get_width() for bar in axes.patches] for name, axes in zip(self.legend, self.figure.axes)}  # noqa: B905


@pytest.fixture
def drawn(monkeypatch):
    found, save = Drawn(), Figure.savefig

    def noting(figure, *arguments, **options):
        found.figure = figure
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", noting)
    return found
