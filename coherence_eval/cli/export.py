"""The export command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from coherence_eval.cli.arguments import ImagesRoot, Loaded
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.config.options import TASK_FLAGS, Checked, ImagePolicy, Options, Selection, changed
from coherence_eval.console import say
from coherence_eval.problems import printable


@TASK_FLAGS
@dataclass(frozen=True)
class Wording(Checked):
    prompt: Path | None = None
    """A Jinja template to use instead of the built-in prompt."""
    official: Annotated[Path | None, Parameter(env_var="OFFICIAL")] = None
    """Use the authors' prompts and picture preprocessing, from this clone of COHERENCE's repository."""
    upstream_prompts: Annotated[Path | None, Parameter(env_var="UPSTREAM_PROMPTS")] = None
    """Use only the authors' prompts, from this clone of COHERENCE's repository."""


def export(
    data: Path,
    *,
    format: Literal["trl", "verl", "sharegpt"],
    output: Path,
    exclude: Annotated[tuple[str, ...], Parameter(metavar="DATA")] = (),
    shuffles: int | None = None,
    validation: float = 0,
    seed: int = 0,
    limit: int | None = None,
    images_root: ImagesRoot = None,
    presets: Loaded,
    wording: Wording = Wording(),
    policy: ImagePolicy = ImagePolicy(),
) -> int:
    """Write COHERENCE items as training data, with the same prompts and pixels that `run` sends.

    Example: coherence-eval export datasets/mine --format trl --output train-data --exclude datasets

    Parameters
    ----------
    data
        A data file, or the folder of a dataset.
    format
        The trainer's format. Use trl for GRPO and SFT with TRL, verl for verl's Parquet files, and sharegpt for
        LLaMA-Factory and ms-swift.
    output
        The folder to write the rows, images/ and export-report.json to. An earlier export in it is replaced.
    exclude
        Leave out every item that shares an article or a picture with this evaluation set. Give another benchmark's data
        as NAME:DATA, such as mmmu:datasets. You can repeat this option.
    shuffles
        Write this many rows for each item, each with the candidates in a new order. By default, each item becomes one
        row, in the dataset's own order.
    validation
        Hold out about this fraction of the items for validation, such as 0.1. The items of one document stay in the
        same split.
    seed
        The seed for the new orders, and for choosing the documents to hold out.
    limit
        Export only this many items. They are the same seeded sample that `run` takes.
    """
    from coherence_eval.training.exporter import Exporter
    from coherence_eval.training.recipe import Recipe

    recipe, selection = Recipe(format, exclude, shuffles, validation, seed), Selection("coherence", images_root, limit)
    options = Options(selection, policy=policy, variant=changed(wording), presets=presets)
    report = Exporter(data, output, recipe, options).export()
    print("\n".join(map(printable, report.summary(output))))
    say(*(warnings := report.warnings()))
    return INCOMPLETE if warnings else COMPLETE
