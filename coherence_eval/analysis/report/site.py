"""The report as a folder. An earlier report there stays whole until the new page takes its place."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import xxhash

from coherence_eval.analysis.report.page import Page, refuse_to_overwrite
from coherence_eval.analysis.report.page_data import CaseData, as_script
from coherence_eval.analysis.report.pictures import PictureCopies
from coherence_eval.analysis.report.task import Task, tasks_of
from coherence_eval.files import encoded, make_folder, write_atomically
from coherence_eval.store.lock import Lock
from coherence_eval.store.run import Run

_ASSETS = "report-files"
_OF_EARLIER_RELEASES = ("thumbnails", "index.js", "report.css", "report.js")


def write_report(
    runs: Sequence[Run],
    output: Path,
    errors: Path | None = None,
    data: Path | None = None,
    images_root: Path | None = None,
) -> Path:
    refuse_to_overwrite(index := output / "index.html")
    tasks = tasks_of(runs, errors)
    make_folder(output / _ASSETS)
    with Lock(output / _ASSETS / ".lock").held(index, "wait for it, or choose another --output"):
        _write(runs, tasks, index, data, images_root)
    return index


def _write(
    runs: Sequence[Run], tasks: Sequence[Task], index: Path, data: Path | None, images_root: Path | None
) -> None:
    assets, content = index.with_name(_ASSETS), xxhash.xxh3_64()
    items, pictures = assets / "items", PictureCopies(assets / "pictures")
    _remove(draft := items / "draft")
    make_folder(draft)
    for number, task in enumerate(tasks):
        content.update(encoded(repr([[(run.task, run.label) for run in task.runs], list(task.items)])))
        for place, case in enumerate(map(CaseData(task, pictures.name).of, task.cases(data, images_root))):
            # A script is the only data that a page opened from a disk may load.
            script = encoded(f"deliverItem(document.currentScript,{as_script(case)});\n")
            content.update(script)
            (draft / f"{number}-{place}.js").write_bytes(script)
    # The folder is named after its content, so a tab that was opened before cannot load another report's item.
    build = content.hexdigest()
    pictures.finish()
    contents = {"itemFolder": f"{_ASSETS}/items/{build}/", "pictureFolder": f"{_ASSETS}/pictures/"}
    page = Page(runs, tasks).html([list(task.items) for task in tasks], contents)
    _remove(items / build)
    draft.rename(items / build)
    write_atomically(index, [page])
    _remove(*(path for path in items.iterdir() if path.name != build))
    _remove(*pictures.unused())
    _remove(*(assets / name for name in _OF_EARLIER_RELEASES))


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
