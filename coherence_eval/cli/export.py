"""The export command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from coherence_eval.cli.arguments import ImagesRoot, Loaded
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.config.options import Checked, ImagePolicy, Options, Selection, changed
from coherence_eval.console import say
from coherence_eval.problems import printable


@Parameter(name="*", group="Wording")
@dataclass(frozen=True)
class Wording(Checked):
    prompt: Path | None = None
    """A Jinja template to use instead of our wording."""
    official: Annotated[Path | None, Parameter(env_var="OFFICIAL")] = None
    """A clone of COHERENCE's repository: use its authors' wording and pixels."""
    upstream_prompts: Annotated[Path | None, Parameter(env_var="UPSTREAM_PROMPTS")] = None
    """Such a clone, for its wording alone."""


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
    """Write COHERENCE items as training data, with the prompt and the pixels that run sends.

    Example: coherence-eval export datasets/mine --format trl --output train-data --exclude datasets

    Parameters
    ----------
    data
        A data file, or a dataset's folder.
    format
        trl is for GRPO and SFT. verl is Parquet. sharegpt is for LLaMA-Factory and ms-swift.
    output
        Where to write the rows, images/ and export-report.json. An earlier export there is replaced.
    exclude
        Leave out every item that shares an article or a picture with this evaluation set. May be given several times.
        Write another benchmark's data as NAME:DATA, such as mmmu:datasets.
    shuffles
        Write this many rows for each item, each with a new order of the candidates.
        Without it, an item is one row, in the dataset's own order.
    validation
        Hold out about this share of the items, such as 0.1. A document's items stay together.
    seed
        Decides the new orders, and which documents are held out.
    limit
        Take a seeded sample of this many items, as run does.
    """
    from coherence_eval.training.exporter import Exporter
    from coherence_eval.training.recipe import Recipe

    recipe, selection = Recipe(format, exclude, shuffles, validation, seed), Selection("coherence", images_root, limit)
    options = Options(selection, policy=policy, variant=changed(wording), presets=presets)
    report = Exporter(data, output, recipe, options).export()
    print("\n".join(map(printable, report.summary(output))))
    say(*(warnings := report.warnings()))
    return INCOMPLETE if warnings else COMPLETE
