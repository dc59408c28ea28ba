"""The report command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from coherence_eval.cli.arguments import ImagesRoot
from coherence_eval.problems import UsageError

_FOLDER, _PAGE = Path("report"), Path("report.html")


def report(
    *results: Path,
    output: Path = _FOLDER,
    single_file: Annotated[bool, Parameter(negative=())] = False,
    data: Path | None = None,
    images_root: ImagesRoot = None,
    errors: Path | None = None,
) -> int:
    """Write a static HTML report, which works offline and can be moved to another folder or machine.

    Example: coherence-eval report results --output report

    Parameters
    ----------
    results
        Result folders or files, written by this tool or by the published COHERENCE harness. The default is ./results.
    output
        The folder for index.html and its files. With --single-file, give the HTML file or its folder; the default is
        then ./report.html.
    single_file
        Write a single HTML file that you can send by email. It holds the whole overview and 200 items in under 20 MB.
    data
        The dataset to take the articles and pictures from. Results written by this tool already record their dataset.
    errors
        The folder that `errors --judge` wrote. You need this only if the folder is not in its default place.
    """
    from coherence_eval.analysis.report.single_file import write_single_file
    from coherence_eval.analysis.report.site import write_report
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    if misplaced := next(filter(_is_page, results), None):
        raise UsageError(f"{misplaced} is a page, not results: write it with --single-file --output {misplaced}")
    runs = scored(load_runs(*results or [Path("results")]))
    if single_file:
        page = output if _is_page(output) else _PAGE if output == _FOLDER else output / _PAGE
        print(write_single_file(runs, page, errors, data, images_root))
    else:
        print(write_report(runs, output, errors, data, images_root))
    return 0


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm") and not path.is_dir()
