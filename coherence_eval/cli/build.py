"""The build command."""

import shlex
from pathlib import Path

from coherence_eval.problems import UsageError


def build(docs: Path, *, output: Path, seed: int = 0, captions: bool = False) -> int:
    """Turn a folder of Markdown, reStructuredText, Jupyter, HTML and PDF documents into a dataset.

    Example: coherence-eval build docs --output datasets/mine

    Parameters
    ----------
    docs
        The folder that holds the documents and their pictures. Each subfolder becomes a domain.
    output
        The folder to write jsonl/, images/ and build-report.json to. An earlier build in it is replaced.
    seed
        The seed for the order in which each item's pictures are presented.
    captions
        Keep captions in the text. They describe their pictures, which makes the items easier.
    """
    from coherence_eval.authoring.dataset import build_dataset
    from coherence_eval.authoring.output import REPORT_NAME
    from coherence_eval.authoring.report import summary

    reports = build_dataset(docs, output, seed=seed, captions=captions)
    print(summary(reports))
    if not any(report.items for report in reports):
        raise UsageError(
            f"nothing was built, and no file in {output} was changed: "
            f"a document needs text and three different pictures that are stored inside {docs}"
        )
    print(f"\nEvery omission is listed in {output / REPORT_NAME}")
    command = [
        "coherence-eval",
        "run",
        str(output),
        "--model",
        "api:NAME",
        "--output-dir",
        f"results-{output.resolve().name}",
    ]
    print(f"Next: {shlex.join(command)}")
    return 0
