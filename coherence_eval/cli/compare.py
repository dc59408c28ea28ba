"""The compare command."""

from pathlib import Path

from coherence_eval.cli.arguments import Format


def compare(*results: Path, by: tuple[str, ...] = (), format: Format = "text", output: Path | None = None) -> int:
    """Paired tests between models, on the items that both saw.

    Example: coherence-eval compare results/step-1000 results/step-2000 --by domain

    Parameters
    ----------
    results
        Two or more result folders, or one that holds several. A positive difference favours the second.
    by
        Also test within each domain, difficulty or other grouping. May be given several times.
    format
        csv, tsv and json give differences on a scale of 0 to 1, or a judge's own.
    output
        Write to this file instead of printing.
    """
    from coherence_eval.analysis.comparison import compare_runs, comparison_tables
    from coherence_eval.cli.printing import emit
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    found = compare_runs(scored(load_runs(*results or [Path("results")])), by)
    emit(format, output, comparison_tables(found), [c.figures() for c in found], [c.protocols() for c in found])
    return 0
