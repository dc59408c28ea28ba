"""Small datasets in the layouts of the other four benchmarks, and one server that answers, draws and judges them."""

import base64
import io
import json
import zlib

from PIL import Image

from tests.support.data import draw, write_lines
from tests.support.server import Response

STORY = "First step. <picture>a red kite</picture> Second step. <picture>a blue kite</picture>"
VERDICTS = {
    "mir": "Option: B",
    "alignmmbench": '{"Rating": 8, "Reason": "好"}',
    "mmie": "Fine.\n### Score\n3",
    "interleavedbench": "Score: 4",
}


def make_sibling(name, folder, items=6):
    numbers = range(items)
    for number in (*numbers, "reference"):
        draw(folder / "images" / f"{number}.png", number)
    rows = [_ROWS[name](number, f"images/{number}.png") for number in numbers]
    if name == "alignmmbench":
        write_lines(folder / "metadata.jsonl", rows)
    else:
        file = {"mir": "all_data_rel.json", "mmie": "data.json", "interleavedbench": "interleaved_bench.json"}[name]
        (folder / file).write_text(json.dumps(rows, indent=1))
    return folder


def _turns(field, question, reference):
    return [{"from": "human", field: question}, {"from": "gpt", field: reference}]


_ROWS = {
    "mir": lambda n, image: {
        "images": [image, "images/0.png"],
        "question": f"Question {n}: is <image> taller than <image>?",
        "options": {"A": "Yes", "B": "No"} if n % 2 else ["Yes", "No"],
        "summary": "SECRET",
        "conclusion": "So the answer is B." if n % 3 else "A",
        "category": "Spatial" if n % 2 else "Sequential",
    },
    "alignmmbench": lambda n, image: {
        "question_id": f"{n // 2:08}-{n % 2}",
        "image_path": image,
        "history": [{"user": "有几只？", "assistant": "两只。"}] * (n == 0),
        "prompt": f"Question {n}：再数一遍。",
        "ref_answer": "SECRET",
        "task": "Description" if n < 4 else "Counting",
        "category": "Perception & Understanding",
    },
    "mmie": lambda n, image: {
        "id": f"item{n}",
        "catagory": ("situational analysis", "project-based learning", "multi-step reasoning")[n % 3],
        "field": "art",
        "conversations": _turns(
            "content",
            [{"text": f"Question {n}", "image": image}],
            [{"text": "SECRET", "image": "images/reference.png"}],
        ),
    },
    "interleavedbench": lambda n, image: {
        "id": f"item{n}",
        "task_name": "wikihow_next_step" if n % 3 else "image_editing",
        "image": [image, "images/reference.png"],
        "conversations": _turns("value", f"Question {n} <BEGIN> Boil. <image>\n", "SECRET <image>\n"),
    },
}


def studio(name, answer=None, verdict=None):
    """api:judge judges, api:painter draws, and any other model answers."""

    def respond(seen):
        if seen.path.endswith(("/images/generations", "/images/edits")):
            Image.new("RGB", (16, 16), zlib.crc32(seen.body["prompt"].encode()) % 2**24).save(
                png := io.BytesIO(), "PNG"
            )
            return Response({"data": [{"b64_json": base64.b64encode(png.getvalue()).decode()}]})
        if seen.body["model"].startswith("judge"):
            return verdict(seen) if verdict else VERDICTS[name]
        return (
            answer(seen) if answer else {"mir": "<conclusion>B</conclusion>", "alignmmbench": "三只。"}.get(name, STORY)
        )

    return respond


def png(colour, size=(16, 16)):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def make_edits(folder, *counts, sizes=((32, 32),)):
    """InterleavedBench items with so many input pictures each, which are red, lime and blue in turn, and a black
    reference. The first item is no edit."""
    (folder / "images").mkdir(parents=True)
    (folder / "images/reference.png").write_bytes(png("black"))
    rows = []
    for number, count in enumerate((1, *counts)):
        paths = [f"images/{number}-{index}.png" for index in range(count)]
        for index, path in enumerate(paths):
            (folder / path).write_bytes(png(("red", "lime", "blue")[index % 3], sizes[(number + index) % len(sizes)]))
        task = "wikihow_next_step" if number == 0 else "image_editing" if count == 1 else "multi_concept"
        turns = _turns("value", f"Question {number}" + " <image>" * count, "SECRET <image>")
        rows.append({"id": f"item{number}", "task_name": task, "image": [*paths, "images/reference.png"]})
        rows[-1]["conversations"] = turns
    (folder / "interleaved_bench.json").write_text(json.dumps(rows))
    return folder


def colours(pictures):
    names = {(255, 0, 0): "red", (0, 255, 0): "lime", (0, 0, 255): "blue", (0, 0, 0): "black"}
    return [names.get(picture.convert("RGB").getpixel((0, 0))) for picture in pictures]


def to(server, model):
    return [seen for seen in server.seen if seen.body.get("model") == model]
