"""The memory of a run on a 2 GB table with its pictures inside, and the time to its first request."""

import base64
import csv
import io
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image

from scripts.benchmark.measuring import Cost

FILE_BYTES = 2 * 10**9
Run = Callable[[Path, int], tuple[Cost, float]]
"""Evaluates a file of so many rows, and also gives the time at which the first request arrived."""


def figures(source: Path, scratch: Path, run: Run) -> Iterator[list[str]]:
    Image.frombytes("RGB", (2100, 2100), Random(0).randbytes(2100 * 2100 * 3)).save(
        noise := io.BytesIO(), "JPEG", quality=95
    )
    files = (path.read_bytes() for path in sorted(source.rglob("*.jpg")))
    kinds = {
        "the dataset's JPEGs": [one for one in files if one.startswith(b"\xff\xd8")],
        "5 MB JPEGs": [noise.getvalue()],
    }
    for kind, pictures in kinds.items():
        for form, write in {"TSV": _write_tsv, "Parquet": _write_parquet}.items():
            rows = write(file := scratch / f"large.{form.lower()}", pictures)
            started = time.monotonic()
            cost, first_request = run(file, rows)
            name = f"{form}, {file.stat().st_size / 1e9:.1f} GB, {rows:,} rows with {kind}"
            yield [
                name,
                f"{cost.megabytes:.0f} MB; first request after {first_request - started:.1f} s",
                f"{cost.wall:.0f} s in all",
            ]
            file.unlink()


def _rows(pictures: list[bytes], total: float) -> Iterator[dict[str, Any]]:
    """A comment makes each picture unlike the others, so that Parquet stores them all."""
    for index, picture in enumerate(cycle(pictures)):
        if (total := total - len(picture)) < 0:
            return
        image = b"%s\xff\xfe\x00\x0a%08d%s" % (picture[:2], index, picture[2:])
        yield {
            "index": index,
            "question": f"What is in picture {index}?",
            "A": "a cat",
            "B": "a dog",
            "answer": "A",
            "image": image,
        }


def _write_tsv(file: Path, pictures: list[bytes]) -> int:
    with file.open("w", newline="") as text:
        writer = csv.DictWriter(
            text, ["index", "question", "A", "B", "answer", "image"], delimiter="\t", quoting=csv.QUOTE_ALL
        )
        writer.writeheader()
        for row in _rows(pictures, FILE_BYTES * 3 / 4):
            writer.writerow(row | {"image": base64.b64encode(row["image"]).decode()})
    return int(row["index"]) + 1


def _write_parquet(file: Path, pictures: list[bytes]) -> int:
    """With pyarrow's defaults, which make one row group of it."""
    import pyarrow.parquet

    rows = [row | {"image": {"bytes": row["image"], "path": "x.jpg"}} for row in _rows(pictures, FILE_BYTES)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return len(rows)
