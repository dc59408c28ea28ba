"""How well a judge's scores agree with human ones."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coherence_eval.analysis.spreadsheets import BLANKS, column_name, csv_rows, number_in
from coherence_eval.benchmarks.schema import identifier
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.files import Json
from coherence_eval.problems import UsageError

# The lowest score of each bin but the first, on AlignMMBench's scale of 1 to 10.
_BINS = {"fuzzy_accuracy": (3, 6, 9), "strict_accuracy": (2, 3, 4, 6, 7, 9)}
_USUAL_NAMES = {
    "judge": ("judge", "judge_score", "judge_rating", "rating", "score"),
    "human": ("human", "human_score", "human_rating", "rating", "score"),
    "id": ("id", "question_id", "key"),
}
_NO_SCORE = (*BLANKS, "-1", "-1.0")


@dataclass(frozen=True)
class Columns:
    judge: str | None = None
    human: str | None = None
    id: str | None = None


class _ScoreFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        found = _json_rows(path) if path.suffix.lower() in (".json", ".jsonl") else csv_rows(path)
        self.rows = [(line, {column_name(name): value for name, value in row.items()}) for line, row in found]

    def column(self, role: str, chosen: str | None, taken: str | None = None) -> str:
        names = list(dict.fromkeys(name for _, row in self.rows for name in row))
        for name in (column_name(chosen),) if chosen else _USUAL_NAMES[role]:
            if name in names and name != taken:
                return name
        raise UsageError(
            f"{self.path} has no {chosen or role} column: name it with --{role}-column "
            f"(the first row must be the header; it has: {', '.join(names)[:300] or 'nothing'})"
        )

    def scores(self, column: str) -> list[float | None]:
        return [self._number(line, row.get(column)) for line, row in self.rows]

    def by_id(self, id_column: str, column: str) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for (line, row), score in zip(self.rows, self.scores(column), strict=True):
            if (key := identifier(row.get(id_column)).removesuffix(".0")) in scores:
                raise UsageError(f"{self.path}:{line}: the id '{key}' appears twice: keep one score per item")
            scores[key] = score
        return scores

    def _number(self, line: int, value: Any) -> float | None:
        text = str(value).strip()
        if text.lower() in _NO_SCORE:
            return None
        if (number := number_in(text)) is None:
            raise UsageError(
                f"{self.path}:{line}: '{text[:40]}' is not a score: write a plain number, or leave it empty"
            )
        return number


def read_pairs(path: Path, human_path: Path | None, columns: Columns) -> list[tuple[float | None, float | None]]:
    """The judge's and the human score of each item, from one file or from two that share ids."""
    file = _ScoreFile(path)
    judge = file.column("judge", columns.judge)
    if human_path is None:
        return list(zip(file.scores(judge), file.scores(file.column("human", columns.human, judge)), strict=True))
    other = _ScoreFile(human_path)
    judged = file.by_id(file.column("id", columns.id), judge)
    rated = other.by_id(other.column("id", columns.id), other.column("human", columns.human))
    return [(judged.get(key), score) for key, score in rated.items()]


def agreement(pairs: Sequence[tuple[float | None, float | None]], top: int = 10) -> Json:
    from scipy import stats

    both = [pair for pair in pairs if None not in pair]
    if not both:
        raise UsageError("no item has both a judge's and a human score: check the ids and columns")
    judge, human = np.array(both, dtype=float).T
    if (highest := max(judge.max(), human.max())) > top:
        raise UsageError(f"a score of {highest:g} is above the scale's maximum of {top}: correct it, or set --scale")
    figures: Json = {"mae": np.abs(judge - human).mean(), "mse": np.square(judge - human).mean()}
    with warnings.catch_warnings(action="ignore"):
        figures["cosine"] = judge @ human / (np.linalg.norm(judge) * np.linalg.norm(human))
        for name, test in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
            figures[name] = test(judge, human).statistic if len(both) > 1 else math.nan
    for name, edges in _BINS.items():
        same_bin = np.digitize(judge + 0.5, edges) == np.digitize(human + 0.5, edges)
        figures[name] = same_bin.mean() if top == 10 else math.nan
    counts = {"n": len(both), "left_out": len(pairs) - len(both)}
    return counts | {name: None if math.isnan(value) else float(value) for name, value in figures.items()}


def _json_rows(path: Path) -> Iterator[tuple[int, Json]]:
    for found in read_rows(path):
        if isinstance(found, Fault):
            raise UsageError(f"{found}: correct the row")
        scores = found[1].get("scores")
        row = (scores if isinstance(scores, dict) else {}) | found[1]
        yield found[0], {name: value for name, value in row.items() if not isinstance(value, list | dict)}
