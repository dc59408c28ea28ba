"""How the memory of an export grows with its items, and the reward's time with the reply."""

import random
import shutil
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path

from PIL import Image

from coherence_eval import reward
from coherence_eval.files import json_line, write_atomically
from scripts.benchmark.measuring import HARNESS, measure

SIZES = 6_000, 60_000
_PICTURES = 3


def figures(source: Path, scratch: Path) -> Iterator[list[str]]:
    small, large = (_distinct_items(scratch / f"items-{size}", size) for size in SIZES)
    settings = {
        "trl, 2 shuffles and a validation split": ("--format", "trl", "--shuffles", 2, "--validation", 0.1),
        "verl, with --exclude": ("--format", "verl", "--exclude", source),
    }
    for name, flags in settings.items():
        few, many = (measure(*HARNESS, "export", data, "--output", scratch / "rows", *flags) for data in (small, large))
        shutil.rmtree(scratch / "rows")
        yield [
            f"export of {SIZES[1]:,} items: {name}",
            f"{many.megabytes:.0f} MB, {many.wall:.0f} s",
            f"{SIZES[0]:,} items: {few.megabytes:.0f} MB, {few.wall:.0f} s",
        ]
    for name, reply in {"prose": _prose, "nested markers": _nested_markers}.items():
        short, long = (min(timeit.repeat(partial(reward, reply(n), [1, 0]), number=1, repeat=3)) for n in (2000, 20000))
        yield [f"reward on ten times the {name}", f"{long / short:.1f} times as long", f"{short * 1000:.0f} ms"]


def _distinct_items(folder: Path, count: int) -> Path:
    """Articles of 3,000 characters. The pictures are small, since memory depends on how many there are."""
    generator = random.Random(0)

    def lines() -> Iterator[bytes]:
        for number in range(count):
            content = []
            for index in range(_PICTURES):
                name = f"{number}-{index}.png"
                Image.frombytes("RGB", (16, 16), generator.randbytes(768)).save(folder / "images" / name)
                text = ". ".join(generator.randbytes(24).hex() for _ in range(20))
                content += [{"type": "text", "content": text}, {"type": "image", "image_path": name}]
            yield json_line({"data_id": number, "url_id": number // 2, "content": content, "answer": [1, 2, 0]})

    (folder / "images").mkdir(parents=True)
    write_atomically(folder / "jsonl/items.jsonl", lines())
    return folder


def _prose(size: int) -> str:
    return "Image 1 shows the pot [0], so it comes first.\n" * size + "[1, 0]"


def _nested_markers(size: int) -> str:
    unclosed = "".join(f"<think_{''.join(name)}>" for name in islice(product("abcdefghij", repeat=5), size))
    return f"<reasoning>{unclosed}{'<thought></thought>' * size}</reasoning>\n[1, 0]"
