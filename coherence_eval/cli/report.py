"""The report command."""

from pathlib import Path

from coherence_eval.cli.arguments import ImagesRoot


def report(
    *results: Path,
    output: Path = Path("report"),
    data: Path | None = None,
    images_root: ImagesRoot = None,
    errors: Path | None = None,
) -> int:
    """Write a static HTML report that works offline and can be moved.

    Example: coherence-eval report results --output report

    Parameters
    ----------
    results
        Result folders or files, ours or the published harness's. ./results, unless given.
    output
        The folder for index.html and its files.
    data
        The dataset, for articles and pictures. Our results remember theirs.
    errors
        The folder that `errors --judge` wrote, if it is not in its usual place.
    """
    from coherence_eval.analysis.report.site import write_report
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.error_files import find_case_files
    from coherence_eval.upstream.results import load_runs

    runs = scored(load_runs(*results or [Path("results")]))
    print(write_report(runs, output, find_case_files(runs, errors), data, images_root))
    return 0
