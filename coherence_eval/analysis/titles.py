"""What the text of a comparison calls its runs."""

from collections import Counter
from collections.abc import Iterable, Sequence

from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.store.run import Run


class Titles:
    """A title that two runs share is followed by the label, and by the variant where the tasks differ."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._across_variants = len({run.task for run in runs}) > 1
        self._uses = Counter((run.task, run.title) for run in runs)
        self.marks = ProtocolMarks(runs)

    def of(self, run: Run) -> str:
        is_shared = self._uses[run.task, run.title] > 1 and run.title != run.label
        title = f"{run.title} ({run.label})" if is_shared else run.title
        return f"{title} ({run.manifest.variant or 'full'})" if self._across_variants else title

    def marked(self, run: Run) -> str:
        """For a table's cell, with what its score must not be shown without."""
        return self.marks.after(self.of(run) + f" ({run.mark})" * bool(run.mark), run)

    def listed(self, runs: Iterable[Run], most: int | None = 4) -> str:
        names = list(map(self.of, runs))
        if most and len(names) > most:
            names[most - 1 :] = [f"{len(names) - most + 1} more"]
        comma = "; " if any("," in name for name in names) else ", "
        return " and ".join(filter(None, (comma.join(names[:-1]), names[-1])))
