"""Datasets and result files to measure on."""

import json
import random
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from coherence_eval import evaluate
from coherence_eval.files import Json, json_line, write_atomically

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


def repeat(source: Path, folder: Path, items: int) -> Path:
    """The source's articles over and over, under new ids and file names."""
    rows = [
        line for path in sorted(source.glob("jsonl/*.jsonl")) for line in path.read_bytes().splitlines() if line.strip()
    ]
    (folder / "images").mkdir(parents=True)
    files: dict[str, list[bytes]] = {domain: [] for domain in DOMAINS}
    for number, row in enumerate(map(json.loads, islice(cycle(rows), items))):
        for index, part in enumerate(part for part in row["content"] if part["type"] == "image"):
            original = source.resolve() / "images" / part["image_path"]
            part["image_path"] = f"{number}-{index}{original.suffix}"
            (folder / "images" / part["image_path"]).symlink_to(original)
        files[DOMAINS[number % len(DOMAINS)]].append(json_line(row | {"data_id": str(number)}))
    for domain, lines in files.items():
        write_atomically(folder / f"jsonl/{domain}.jsonl", lines)
    return folder


def results(data: Path, folder: Path, models: int, record_bytes: int) -> Path:
    """A baseline's records, with replies padded to the size of a reasoning model's, once for each model."""
    evaluate(data, "baseline:random", output_dir=folder, tag="model-0")
    first = folder / "model-0"
    for path in first.glob("*_eval.jsonl"):
        lines = []
        for line in path.read_bytes().splitlines():
            record, thought = json.loads(line), 'Image 3 shows the "next" step, so it comes later.\n'
            text = thought * ((record_bytes - len(line)) // (2 * len(thought) + 6)) + record["raw_output"]
            record["raw_output"] = record["attempts"][0]["text"] = text
            lines.append(json_line(record))
        write_atomically(path, lines)
    for number in range(1, models):
        (folder / f"model-{number}").mkdir()
        for path in first.glob("*_eval.jsonl*"):
            (folder / f"model-{number}" / path.name).hardlink_to(path)
    return folder
