"""Finding result files, and sorting them into runs."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coherence_eval.console import progress
from coherence_eval.files import absolute
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.manifest import SUFFIX, Manifest, is_result_name, read_manifest, result_files_in
from coherence_eval.store.result_file import ResultFile, read_result_file
from coherence_eval.store.run import Run
from coherence_eval.store.settings import differing_setting


def find_runs(paths: Iterable[Path], dialect: Dialect) -> list[Run]:
    """The runs in result files or under folders, in the order of the paths. A file is read once."""
    files: dict[Path, ResultFile] = {}
    for path in map(absolute, paths):
        found = [path] if path.is_file() else list(_result_files(path, dialect))
        for file in progress(found, f"reading {path.name}", "file"):
            if file.resolve() not in files:
                files[file.resolve()] = read_result_file(file, dialect)
        if not any(files[file.resolve()].rows for file in found):
            raise UsageError(f"no results at {path}: name what `coherence-eval run` wrote, or JSON Lines records")
    # A file without rows still makes its run incomplete, if none of its data could be read.
    counted = (file for file in files.values() if file.rows or file.manifest.invalid_rows)
    return [run for run in group_runs(file for file in counted if file.manifest.phase != "errors") if run.rows]


def group_runs(files: Iterable[ResultFile]) -> list[Run]:
    kinds: dict[tuple[object, ...], list[list[ResultFile]]] = defaultdict(list)
    groups = []
    for file in files:
        made = file.manifest
        model = made.settings["model"] if made.format_version == 0 else None
        alike = kinds[file.path.parent, made.task, made.runner, model]
        group = next((group for group in alike if _belong_together(group[0].manifest, made)), None)
        if group is None:
            alike.append(group := [])
            groups.append(group)
        group.append(file)
    return tell_apart([Run(_label(members[0]), _without_repeats(members)) for members in groups])


def scored(runs: list[Run]) -> list[Run]:
    """Without the answers that only wait for a judge, where a later phase of them is there."""
    followed = {phase.path for run in runs for file in run.files for phase in file.phases[:-1]}
    return [run for run in runs if run.metrics or not any(file.path in followed for file in run.files)]


def _belong_together(one: Manifest, other: Manifest) -> bool:
    """A folder may hold files that we resumed beside files that we did not, whose settings are unknown."""
    return not (one.format_version and other.format_version and differing_setting(one, other))


def _result_files(root: Path, dialect: Dialect) -> Iterator[Path]:
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not _is_put_away(Path(folder, name)))
        for name in sorted(set(names)):
            ours = name + SUFFIX in names and is_result_name(name)
            if ours or (not name.startswith(".") and dialect.is_result_file(name)):
                yield Path(folder, name)


def _is_put_away(folder: Path) -> bool:
    """A hidden folder is skipped, unless its name is the tag of the run inside."""
    if not folder.name.startswith("."):
        return False
    with suppress(UsageError, OSError):
        files = (file for place in (folder, *folder.iterdir()) for file in result_files_in(place))
        return not any((manifest := read_manifest(file)) and manifest.tag == folder.name for file in files)
    return True


def _label(file: ResultFile) -> str:
    return ", ".join([file.tag, *file.helpers])


def _without_repeats(files: list[ResultFile]) -> list[ResultFile]:
    """Where two files hold one item, the newer counts."""
    if len({file.manifest.source for file in files}) == len(files):
        return sorted(files, key=lambda file: file.path)
    seen: set[tuple[str, str]] = set()
    kept = []
    for file in sorted(files, key=lambda file: -file.modified):
        rows = [row for row in file.rows if (row.source, row.key) not in seen]
        seen.update((row.source, row.key) for row in rows)
        kept.append(file if len(rows) == len(file.rows) else replace(file, rows=rows))
    return sorted(kept, key=lambda file: file.path)


def tell_apart(runs: list[Run]) -> list[Run]:
    details: list[Callable[[Run], str]] = [
        lambda run: run.manifest.runner,
        lambda run: run.manifest.settings["model"] or "",
        lambda run: os.path.relpath(run.files[0].path.parent, os.path.commonpath([r.files[0].path for r in runs])),
        lambda run: run.files[0].path.name,
    ]
    for detail in details:
        spelt_out = {(run.task, run.label, detail(run)) for run in runs}
        differing = Counter((task, label) for task, label, _ in spelt_out)
        for run in runs:
            if differing[run.task, run.label] > 1 and detail(run):
                run.label += f" ({detail(run)})"
    return runs
