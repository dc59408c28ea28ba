"""Datasets for tests, and a model that knows their answers only by looking at the pictures."""

import json
import random
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.optimize import linear_sum_assignment

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
SAMPLE = ROOT / "coherence_eval" / "sample"
DOMAINS = ("cooking", "science", "storybird", "wikihow")


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_json(path):
    return json.loads(Path(path).read_bytes())


def records_in(folder, pattern="*_eval.jsonl"):
    return [record for path in sorted(Path(folder).rglob(pattern)) for record in read_lines(path)]


def draw(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.frombytes("RGB", (4, 4), random.Random(seed).randbytes(48)).resize((32, 32)).save(path)
    return path


def make_dataset(folder, items=3, domains=("cooking",), pictures=3):
    """`items` in each domain. No answer is the presented order."""
    for domain in domains:
        rows = []
        for number in range(items):
            key = f"{domain}-{number}"
            count = pictures(number) if callable(pictures) else pictures
            answer = list(range(count))
            shuffler = random.Random(key)
            while count > 1 and answer == sorted(answer):
                shuffler.shuffle(answer)
            content = []
            for index in range(count):
                draw(folder / "images" / key / f"{index}.png", f"{key}/{index}")
                content.append({"type": "text", "content": f" Step {index} of {key}. "})
                content.append({"type": "image", "id": index, "image_path": f"{key}/{index}.png"})
            identity = {"dataset_type": domain, "data_id": key, "url_id": f"u-{key}", "title": f"Article {key}"}
            rows.append(identity | {"content": content, "num_placeholders": count, "answer": answer})
        write_lines(folder / "jsonl" / f"{domain}.jsonl", rows)
    return folder


def item_of(seen):
    return re.search(r"Step \d+ of ([\w-]+)\.", seen.text)[1]


def looks(image):
    layer = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")
    return np.asarray(flat.resize((24, 24), Image.Resampling.BOX), dtype=np.float32).ravel()


class Oracle:
    """Remembers each article's pictures in their true order, and finds them among those that it is sent."""

    def __init__(self, folder):
        self.articles = {}
        for row in (row for path in (folder / "jsonl").glob("*.jsonl") for row in read_lines(path)):
            paths = [folder / "images" / part["image_path"] for part in row["content"] if part["type"] == "image"]
            self.articles[row["data_id"]] = np.array([looks(Image.open(paths[index])) for index in row["answer"]])

    def arrange(self, seen):
        sent, slots = np.array([looks(picture) for picture in seen.pictures]), seen.text.count("[IMAGE_PLACEHOLDER]\n")
        fits = []
        for article in self.articles.values():
            if len(article) == (slots or len(sent)):
                distances = np.abs(article[:, None] - sent[None]).mean(2)
                rows, columns = linear_sum_assignment(distances)
                fits.append((distances[rows, columns].max(), columns.tolist()))
        distance, arrangement = min(fits)
        return arrangement if distance < 8 else None

    def __call__(self, seen):
        return f"I matched them by sight.\n{self.arrange(seen)}"

    def is_at(self, picture, key, slot):
        return np.abs(self.articles[key][slot] - looks(picture)).mean() < 8
