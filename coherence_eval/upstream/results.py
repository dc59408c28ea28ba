"""Finding results, ours and the published harness's alike."""

import os
from pathlib import Path

from coherence_eval.benchmarks.base import Source
from coherence_eval.data.sources import DEFAULT_DATA
from coherence_eval.files import absolute
from coherence_eval.messages import Picture
from coherence_eval.store.discovery import find_runs
from coherence_eval.store.manifest import manifest_path
from coherence_eval.store.run import Run
from coherence_eval.store.scanning import scan
from coherence_eval.upstream.published_harness import PublishedHarness

_IMAGES = "../../datasets/images/"


def load_runs(*paths: Path) -> list[Run]:
    return find_runs(paths, PublishedHarness())


def is_stored(path: Path, data: Path | None) -> bool:
    """Results, and not outside predictions. Its records hold their answers, so without `data` they are results."""
    if not path.is_file() or manifest_path(path).exists():
        return True
    lines = scan(path, PublishedHarness())
    return data is None and any(getattr(line.brief, "partial_score", None) is not None for line in lines)


def stored_picture(result_file: Path, path: str, images_root: Path | None) -> Picture:
    """Its records name pictures by their way from where it ran, which is as deep as its own results folder."""
    beside_results = Path(os.path.normpath(result_file.parent / _IMAGES))
    root = images_root or next(filter(Path.is_dir, (beside_results, Path(_IMAGES))), DEFAULT_DATA / "images")
    return Source(result_file, absolute(root)).picture(path.removeprefix(_IMAGES))
