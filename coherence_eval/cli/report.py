"""The report command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from coherence_eval.cli.arguments import ImagesRoot
from coherence_eval.problems import UsageError

_PAGE_SUFFIXES = (".html", ".htm")


def report(
    *results: Path,
    output: Path | None = None,
    single_file: Annotated[bool, Parameter(negative=())] = False,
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
        The folder for index.html and its files: ./report, unless given. With --single-file, the page: ./report.html.
    single_file
        Write one page that can be mailed, with the whole overview and 200 items in under 20 MB.
    data
        The dataset, for articles and pictures. Our results remember theirs.
    errors
        The folder that `errors --judge` wrote, if it is not in its usual place.
    """
    from coherence_eval.analysis.report.single_file import write_single_file
    from coherence_eval.analysis.report.site import write_report
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    for path in results:
        if path.suffix.lower() in _PAGE_SUFFIXES and not path.is_dir():
            raise UsageError(f"{path} is a page, not results: write it with --single-file --output {path}")
    runs = scored(load_runs(*results or [Path("results")]))
    if single_file:
        is_page = output and output.suffix.lower() in _PAGE_SUFFIXES and not output.is_dir()
        page = output if output and is_page else (output or Path()) / "report.html"
        print(write_single_file(runs, page, errors, data, images_root))
    else:
        print(write_report(runs, output or Path("report"), errors, data, images_root))
    return 0
