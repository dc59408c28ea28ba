"""Writing a dataset over an earlier build. The report lists the files made, and only those are replaced or deleted."""

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from coherence_eval.authoring.items import Item
from coherence_eval.authoring.report import DocumentReport
from coherence_eval.problems import UsageError

REPORT_NAME = "build-report.json"

_BUILT_FILE = re.compile(r"jsonl/[^/]+\.jsonl|images/(?!\.\./)[^/]+/[0-9a-f]{20}\.jpg")


def files_built_before(output: Path) -> set[str]:
    report = output / REPORT_NAME
    if not os.path.lexists(report):
        return set()
    try:
        return {name for name in json.loads(report.read_bytes())["files"] if _BUILT_FILE.fullmatch(name)}
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{report} is not a report that build wrote: move it, or choose another --output") from None


def stage(item: Item, staging: Path) -> None:
    for name, jpeg in item.images.items():
        path = staging / "images" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg)
    (staging / "jsonl").mkdir(exist_ok=True)
    with (staging / "jsonl" / f"{item.domain}.jsonl").open("ab") as file:
        file.write(_json(item.record))


def publish(
    staging: Path, output: Path, earlier: set[str], settings: dict[str, Any], reports: list[DocumentReport]
) -> None:
    def write_report(files: set[str]) -> None:
        report = {**settings, "documents": [asdict(report) for report in reports], "files": sorted(files)}
        (staging / REPORT_NAME).write_bytes(_json(report, indent=2))
        (staging / REPORT_NAME).replace(output / REPORT_NAME)

    files = {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}
    for name in sorted(files - earlier):
        if os.path.lexists(output / name):
            raise UsageError(f"{output / name} was not made by build: move it, or choose another --output")
    # Listed first, so that the next build can clear up after an interrupted one.
    write_report(files | earlier)
    for name in earlier - files:
        (output / name).unlink(missing_ok=True)
        with suppress(OSError):  # it still holds something
            (output / name).parent.rmdir()
    for name in sorted(files):
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(output / name)
    write_report(files)


def _json(value: object, indent: int | None = None) -> bytes:
    return (json.dumps(value, ensure_ascii=False, indent=indent) + "\n").encode(errors="replace")
