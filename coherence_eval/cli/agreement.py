"""The agreement command."""

from pathlib import Path
from typing import Literal


def agreement(
    scores: Path,
    human: Path | None = None,
    *,
    judge_column: str | None = None,
    human_column: str | None = None,
    id_column: str | None = None,
    scale: int = 10,
    format: Literal["text", "md", "csv", "json"] = "text",
) -> int:
    """Measure how well a judge agrees with human scores: errors, correlations, and fuzzy and strict accuracy.

    Example: coherence-eval agreement scores.csv

    Parameters
    ----------
    scores
        A CSV or JSONL file with a column of judge scores and a column of human scores. If you also give HUMAN, this
        file needs only the judge's scores and their ids.
    human
        A CSV or JSONL file with the human scores and their ids.
    judge_column
        The column that holds the judge's scores. By default, it is judge, judge_score, rating or score.
    human_column
        The column that holds the human scores. By default, it is human, human_score, rating or score.
    id_column
        The column that holds the ids. By default, it is id, question_id or key.
    scale
        The highest possible score. Fuzzy and strict accuracy are defined only for a scale of 10.
    format
        The output format.
    """
    from coherence_eval.analysis import agreement as analysis
    from coherence_eval.analysis.formats import Table, as_json
    from coherence_eval.cli.printing import emit

    pairs = analysis.read_pairs(scores, human, analysis.Columns(judge_column, human_column, id_column))
    figures = analysis.agreement(pairs, scale)
    rows = [[name, "-" if value is None else f"{value:.4f}".removesuffix(".0000")] for name, value in figures.items()]
    if format == "json":
        print(as_json(figures))
    else:
        emit(format, None, [Table("Judge against human scores", ["Measure", "Value"], rows)], [figures])
    return 0
