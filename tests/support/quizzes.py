"""Multiple-choice files in the Hub's and VLMEvalKit's forms. Picture N is a square whose red value is N."""

import base64
import csv
import io
import re
from pathlib import Path
from random import Random

import pyarrow
import pyarrow.parquet
from PIL import Image

from tests.support.data import read_json

ANIMALS = ["cat", "dog", "fox", "owl"]


def png(number, noise=0):
    """With `noise`, a file of about three times its square in bytes."""
    side = noise or 32
    image = Image.frombytes(
        "RGB", (side, side), Random(number).randbytes(3 * side * side) if noise else bytes(3 * 1024)
    )
    image.putpixel((0, 0), (number, 0, 0))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def b64(number, noise=24):
    return base64.b64encode(png(number, noise)).decode()


def hub_picture(number):
    return {"bytes": png(number), "path": f"{number}.png"}


def shown(seen):
    """The request as one text, with {N} for picture N."""
    pictures = (f"{{{picture.convert('RGB').getpixel((0, 0))[0]}}}" for picture in seen.pictures)
    return "".join(part["text"] if part["type"] == "text" else next(pictures) for part in seen.parts)


def picking(text):
    """A model that chooses the option with this text, wherever it stands."""
    return lambda seen: re.search(rf"\(([A-Z])\) {text}", seen.text)[1]


def write_parquet(path, rows, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    names = dict.fromkeys(name for row in rows for name in row)
    pyarrow.parquet.write_table(
        pyarrow.table({name: [row.get(name) for row in rows] for name in names}), path, **options
    )
    return Path(path)


def write_table(path, rows, delimiter="\t", encoding="utf-8", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding=encoding) as file:
        names = list(dict.fromkeys(name for row in rows for name in row))
        writer = csv.DictWriter(file, names, delimiter=delimiter, **{"lineterminator": "\n"} | options)
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def choice_row(index, answer="B", options=ANIMALS, **more):
    asked = {"index": index, "question": f"Which animal is in picture {index}?", "image": b64(index % 256)}
    return asked | dict(zip("ABCDEFG", options, strict=False)) | {"answer": answer} | more


def circular_rows(index, **more):
    """The dog is right."""
    rows = [choice_row(index, "BADC"[turn], ANIMALS[turn:] + ANIMALS[:turn], **more) for turn in range(4)]
    return [rows[0], *(row | {"index": index + turn * 10**6, "image": index} for turn, row in enumerate(rows) if turn)]


def mmmu_row(key, **more):
    asked = {"id": key, "question": f"{key}: what is <image 1>?", "options": str(ANIMALS), "answer": "B"}
    pictures = {"image_1": hub_picture(1)} | {f"image_{number}": None for number in range(2, 8)}
    return asked | pictures | {"question_type": "multiple-choice", "topic_difficulty": "Easy"} | more


def blink_row(key, **more):
    prompt = f"{key}: which is nearer?\nChoose.\n(A) cat\n(B) dog"
    asked = {"idx": key, "question": "Which is nearer?", "sub_task": "x", "choices": ["cat", "dog"], "prompt": prompt}
    return asked | {"answer": "(B)", "image_1": hub_picture(1), "image_2": hub_picture(2), "image_3": None} | more


def muir_row(number, **more):
    asked = {"idx": str(number), "question": f"{number}: which is like <image>?", "answer": "B"}
    groups = {
        "task": "Matching",
        "image_relation": "Partial",
        "image_type": "Photo",
        "counterpart_idx": str(number ^ 1),
    }
    pictures = {"options": ["<image>", "<image>", "None of them"], "image_list": list(map(hub_picture, (1, 2, 3)))}
    return asked | groups | pictures | more


def make_mmmu(folder):
    for subject in ("Art", "Math"):
        for split, count in {"dev": 1, "validation": 2, "test": 3}.items():
            hidden = {"answer": "?"} if split == "test" else {}
            rows = [mmmu_row(f"{split}_{subject}_{number}", **hidden) for number in range(count)]
            write_parquet(folder / subject / f"{split}-00000-of-00001.parquet", rows)
    return folder


def make_blink(folder):
    for task, count in {"Jigsaw": 1, "Counting": 3}.items():
        for split, more in {"val": {}, "test": {"answer": "hidden"}}.items():
            rows = [blink_row(f"{split}_{task}_{number}", **more) for number in range(count)]
            write_parquet(folder / task / f"{split}-00000-of-00001.parquet", rows)
    return folder


def make_mmmu_pro(folder):
    standard = mmmu_row("test_Art_1", subject="Art", options="['<image 2>', '<image 1>']", image_2=hub_picture(2))
    screenshot = {name: standard[name] for name in ("id", "options", "answer", "subject")} | {"image": hub_picture(9)}
    four = mmmu_row("test_Art_1", subject="Art")
    for name, row in {"standard (10 options)": standard, "standard (4 options)": four, "vision": screenshot}.items():
        write_parquet(folder / name / "test-00000-of-00001.parquet", [row])
    return folder


def make_muirbench(folder):
    """Each twin is in the other file."""
    for shard in range(2):
        write_parquet(folder / f"data/test-0000{shard}-of-00002.parquet", [muir_row(shard), muir_row(shard + 2)])
    return folder


MAKERS = {"mmmu": make_mmmu, "mmmu-pro": make_mmmu_pro, "blink": make_blink, "muirbench": make_muirbench}


def summary_at(*folders):
    return read_json(Path("results", *folders, "summary.json"))
