"""What tables call runs and tasks, and matching the names that users type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from coherence_eval.benchmarks.leaderboards import NAMES
from coherence_eval.problems import one_line, suggestion
from coherence_eval.store.run import Run


def titles(runs: Sequence[Run]) -> dict[str, str]:
    """By the run's label. Runs that share a title are told apart by their tags."""
    shared = Counter(title for title, _ in {(run.title, run.label) for run in runs})
    return {
        run.label: run.title if shared[run.title] == 1 or not run.listing.label else f"{run.title} ({run.tag})"
        for run in runs
    }


def with_mark(text: str, run: Run) -> str:
    """Says so if the run is incomplete or stopped early."""
    return f"{text} ({run.mark})" if run.mark else text


def helpers_of(run: Run) -> list[str]:
    return run.files[0].helpers


def judge_of(run: Run) -> str:
    return "".join(helpers_of(run)[-1:]) if run.manifest.phase == "judge" else ""


def without(name: str, helpers: Iterable[str]) -> str:
    for helper in helpers:
        before, found, after = name.rpartition(f", {helper}")
        name = before + after if found else name
    return name


def family_name(run: Run) -> str:
    """As its authors write it."""
    return run.manifest.dataset or NAMES.get(run.manifest.benchmark, run.manifest.benchmark)


def variant_name(run: Run) -> str:
    return run.manifest.variant.removeprefix("ablation_").replace("_", " ")


def task_name(run: Run) -> str:
    return family_name(run) + (f" ({variant})" if (variant := variant_name(run)) else "")


def plain(name: str) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold().replace("&", "and")) or name


def remedy(name: str, known: Iterable[str]) -> str:
    """For a name that is none of the known ones."""
    choices = list(dict.fromkeys(known))
    fallback = f"choose from {one_line(', '.join(choices), 400)}" if choices else "they have no scores yet"
    return suggestion(name, choices) or fallback
