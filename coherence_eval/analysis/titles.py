"""What the text of a comparison calls its runs."""

from collections.abc import Iterable, Sequence

from coherence_eval.analysis.names import titles, with_mark
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.problems import listed
from coherence_eval.store.run import Run


class Titles:
    """A title is followed by the variant where the tasks differ."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._across_variants = len({run.task for run in runs}) > 1
        self._titles = titles(runs)
        self.marks = ProtocolMarks(runs)

    def of(self, run: Run) -> str:
        title = self._titles[run.label]
        return f"{title} ({run.manifest.variant or 'full'})" if self._across_variants else title

    def marked(self, run: Run) -> str:
        """For a table's cell, with what its score must not be shown without."""
        return self.marks.after(with_mark(self.of(run), run), run)

    def listed(self, runs: Iterable[Run], most: int | None = 4) -> str:
        return listed(list(map(self.of, runs)), most)
