"""How well a judge's scores agree with human ones."""

import csv
import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coherence_eval.benchmarks.schema import identifier
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.files import Json, read_text
from coherence_eval.problems import UsageError

# The lowest score of each bin but the first, on AlignMMBench's scale of 1 to 10.
_BINS = {"fuzzy_accuracy": (3, 6, 9), "strict_accuracy": (2, 3, 4, 6, 7, 9)}
_USUAL_NAMES = {
    "judge": ("judge", "judge_score", "judge_rating", "rating", "score"),
    "human": ("human", "human_score", "human_rating", "rating", "score"),
    "id": ("id", "question_id", "key"),
}
_NO_SCORE = ("", "none", "null", "na", "n/a", "nan", "-", "-1", "-1.0")
_MAX_CSV_BYTES = 100 * 2**20


@dataclass(frozen=True)
class Columns:
    judge: str | None = None
    human: str | None = None
    id: str | None = None


class _ScoreFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        found = _json_rows(path) if path.suffix.lower() in (".json", ".jsonl") else _csv_rows(path)
        self.rows = [(line, {_plain(name): value for name, value in row.items()}) for line, row in found]

    def column(self, role: str, chosen: str | None, taken: str | None = None) -> str:
        names = list(dict.fromkeys(name for _, row in self.rows for name in row))
        for name in (_plain(chosen),) if chosen else _USUAL_NAMES[role]:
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
                raise UsageError(f"{self.path}:{line}: the id '{key}' comes twice: keep one score an item")
            scores[key] = score
        return scores

    def _number(self, line: int, value: Any) -> float | None:
        text = str(value).strip()
        if text.lower() in _NO_SCORE:
            return None
        if not re.fullmatch(r"[-+]?[0-9]{1,6}(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,2})?", text):
            raise UsageError(
                f"{self.path}:{line}: '{text[:40]}' is not a score: write a plain number, or leave it empty"
            )
        return float(text.replace(",", "."))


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
        raise UsageError(f"a score of {highest:g} is above the scale's top of {top}: correct it, or set --scale")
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


def _plain(name: str) -> str:
    return "_".join(name.lower().split())


def _json_rows(path: Path) -> Iterator[tuple[int, Json]]:
    for found in read_rows(path):
        if isinstance(found, Fault):
            raise UsageError(f"{found}: correct the row")
        scores = found[1].get("scores")
        row = (scores if isinstance(scores, dict) else {}) | found[1]
        yield found[0], {name: value for name, value in row.items() if not isinstance(value, list | dict)}


def _csv_rows(path: Path) -> Iterator[tuple[int, Json]]:
    if path.stat().st_size > _MAX_CSV_BYTES:
        raise UsageError(f"{path} is over the limit of {_MAX_CSV_BYTES // 2**20} MB: keep only ids and scores")
    text = read_text(path)
    head = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t|", key=head.count), skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise UsageError(f"{path}:{reader.line_num}: {error}: save it again as CSV") from None
    # Excel's "sep=;" line, or a title, has one cell.
    rows = rows[next((i for i, (_, cells) in enumerate(rows) if sum(bool(cell.strip()) for cell in cells) > 1), 0) :]
    header = rows[0][1] if rows else []
    named = [_plain(name) for name in header if name.strip()]
    if len(set(named)) < len(named):
        raise UsageError(f"{path}:{rows[0][0]}: two columns have one name: rename one")
    for line, cells in rows[1:]:
        if any(map(str.strip, cells[len(header) :])):
            raise UsageError(f"{path}:{line}: more cells than the header has: quote a value that holds the separator")
        yield line, dict(zip(header, cells, strict=False))
