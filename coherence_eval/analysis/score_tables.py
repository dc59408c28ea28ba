"""The tables and records that `stats` gives for the groupings that a user names."""

from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.analysis.across_benchmarks import AcrossBenchmarks
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.layouts import long_table, wide_table
from coherence_eval.analysis.table_records import records
from coherence_eval.analysis.tables import groupings_of, scoreboards, variant_boards
from coherence_eval.analysis.view import View
from coherence_eval.files import Json
from coherence_eval.store.run import Run


class ScoreTables:
    """Each task's own, then those by variant, then the one across benchmarks."""

    def __init__(self, tasks: Sequence[Sequence[Run]], by: Sequence[str], metrics: Sequence[str], view: View) -> None:
        self._tasks, self._by, self._metrics, self._view = tasks, by, metrics, view
        # A user's own data may have a grouping of this name.
        is_across = "benchmark" in by and not any("benchmark" in groupings_of(task) for task in tasks)
        groupings = [name for name in dict.fromkeys(by) if name != "variant" and (name != "benchmark" or not is_across)]
        self._boards = scoreboards(tasks, groupings, metrics) if groupings or not by else []
        self._variants = variant_boards(tasks, metrics) if "variant" in by else []
        self._across = [AcrossBenchmarks(tasks, metrics)] if is_across else []

    def tables(self) -> list[Table]:
        view, variants = self._view, self._variants
        if view.for_paper:
            tables = [wide_table(board, view, groups_wanted=board.grouping in self._by) for board in self._boards]
        else:
            is_repeated = len(self._boards) > len(self._tasks)
            boards = (replace(one, title=one.title + f" by {one.grouping}" * is_repeated) for one in self._boards)
            tables = [long_table(board, view) for board in boards]
        if not self._by:
            ablated = {task[0].manifest.benchmark for task in self._tasks if "ablation" in task[0].manifest.variant}
            variants = variant_boards(
                [one for one in self._tasks if one[0].manifest.benchmark in ablated], self._metrics
            )
        return [*tables, *(wide_table(board, view) for board in variants), *(one.table(view) for one in self._across)]

    def records(self) -> tuple[list[Json], list[Json]]:
        """The scores of each, and the fields that follow every benchmark's scores."""
        found = [record for board in (*self._boards, *self._variants) for record in records(board, self._view)]
        found += [record for across in self._across for record in across.records(self._view)]
        return [scores for scores, _ in found], [last for _, last in found]
