"""Datasets and result files to measure on."""

import io
import json
import os
import random
import shutil
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from coherence_eval import evaluate
from coherence_eval.benchmarks.coherence.arrangement import read_arrangement
from coherence_eval.files import Json, json_line, write_atomically
from coherence_eval.messages import Reply
from coherence_eval.store.manifest import manifest_path

MODELS, ITEMS, RECORD_BYTES = 20, 6161, 20_000
_THOUGHT = 'Image 3 shows the "next" step, so it comes later.\n'
DOMAINS = ("cooking", "science", "storybird", "wikihow")


def generate(folder: Path) -> Path:
    """60 articles of 3 to 12 pictures: JPEGs of about 70 KB, and one in fifty a transparent PNG."""
    dice, noise = random.Random(0), np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    rows = []
    for number in range(60):
        count, content = dice.randint(3, 12), list[Json]()
        for index in range(count):
            image = Image.fromarray(noise.integers(256, size=(40, 60, 3), dtype=np.uint8))
            image, name = image.resize((720, 480), Image.Resampling.BICUBIC), f"{number}-{index}.jpg"
            if dice.random() < 0.02:
                image, name = image.quantize(16).convert("RGBA"), f"{number}-{index}.png"
                image.putalpha(200)
            image.save(folder / "images" / name)
            content += [{"type": "text", "content": "Some words. " * 40}, {"type": "image", "image_path": name}]
        rows.append({"title": "An article", "content": content, "answer": dice.sample(range(count), count)})
    write_atomically(folder / "jsonl/generated.jsonl", map(json_line, rows))
    return folder


def repeat(source: Path, folder: Path, items: int, place: Callable[[Path, Path], object] = os.symlink) -> Path:
    """The source's articles over and over, under new ids and file names. `place` puts a picture at its new name."""
    rows = [
        line for path in sorted(source.glob("jsonl/*.jsonl")) for line in path.read_bytes().splitlines() if line.strip()
    ]
    (folder / "images").mkdir(parents=True)
    files: dict[str, list[bytes]] = {domain: [] for domain in DOMAINS}
    for number, row in enumerate(map(json.loads, islice(cycle(rows), items))):
        for index, part in enumerate(part for part in row["content"] if part["type"] == "image"):
            original = source.absolute() / "images" / part["image_path"]
            part["image_path"] = f"{number}-{index}{original.suffix}"
            place(original, folder / "images" / part["image_path"])
        files[DOMAINS[number % len(DOMAINS)]].append(json_line(row | {"data_id": str(number)}))
    for domain, lines in files.items():
        write_atomically(folder / f"jsonl/{domain}.jsonl", lines)
    return folder


def write_thumbnail(original: Path, copy: Path) -> None:
    """With its new name in an application segment, so that no two files have the same bytes."""
    jpeg, name = _thumbnail(original), copy.name.encode()
    copy.write_bytes(jpeg[:2] + b"\xff\xef" + (2 + len(name)).to_bytes(2) + name + jpeg[2:])


@cache
def _thumbnail(original: Path) -> bytes:
    with Image.open(original) as image:
        small = image.convert("RGB").resize((48, 32))
    small.info = {}
    small.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@cache
def twenty_models(source: Path, scratch: Path) -> Path:
    data = repeat(source, scratch / "twenty-data", ITEMS)
    evaluate(data, "baseline:random", output_dir=scratch / "twenty-random", tag="random")
    return models_from(scratch / "twenty-random/random", scratch / "twenty", MODELS)


def models_from(run: Path, folder: Path, models: int) -> Path:
    """Copies of a random baseline's run with long replies. Each has its own share right, and its own few missing."""
    for number in range(models):
        dice, copy = random.Random(number), folder / f"model-{number}"
        copy.mkdir(parents=True)
        for path in run.glob("*_eval.jsonl"):
            shutil.copy(manifest_path(path), copy)
            with path.open("rb") as file:
                lines = (line for line in file if dice.random() > 0.001)
                write_atomically(copy / path.name, (_padded(line, dice.random() < 0.04 * number) for line in lines))
    return folder


def _padded(line: bytes, is_right: bool) -> bytes:
    record = json.loads(line)
    answer = str(record["answer"]) if is_right else record["raw_output"]
    text = _THOUGHT * ((RECORD_BYTES - len(line)) // (2 * len(_THOUGHT) + 6)) + answer
    outcome = read_arrangement([Reply(answer)], record["answer"])
    changed = {"prediction": outcome.prediction, "scores": outcome.scores, "raw_output": text}
    return json_line(record | outcome.fields | changed | {"attempts": [record["attempts"][0] | {"text": text}]})
