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
    """A judge's scores against human ones: errors, correlations, and fuzzy and strict accuracy.

    Example: coherence-eval agreement scores.csv

    Parameters
    ----------
    scores
        CSV or JSONL with a judge and a human column; or, with HUMAN, the judge's scores by id.
    human
        CSV or JSONL with the human scores by id.
    judge_column
        Its name, unless that is judge, judge_score, rating or score.
    human_column
        Its name, unless that is human, human_score, rating or score.
    id_column
        Its name, unless that is id, question_id or key.
    scale
        The highest score. Fuzzy and strict accuracy are defined only for 10.
    format
        How to print the figures.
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
