import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from coherence_eval.cli.build import build

PICTURE_COUNT = 60


def drawn(number):
    """Picture `number`: coarse noise that resembles no other."""
    cells = np.random.default_rng(number).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    return Image.fromarray(cells).resize((160, 120), Image.Resampling.NEAREST)


def cells_of(image):
    return np.asarray(image.convert("RGB").resize((8, 6), Image.Resampling.BOX), dtype=int)


KNOWN = np.array([cells_of(drawn(number)) for number in range(PICTURE_COUNT)])


class Project:
    """A folder of documents and the dataset built from it."""

    drawn = staticmethod(drawn)

    def __init__(self, root: Path):
        self.root, self.docs, self.output = root, root / "docs", root / "out"
        self.docs.mkdir()

    def write(self, name, content):
        path = self.docs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def picture(self, name, image, **options):
        buffer = io.BytesIO()
        kind = Image.registered_extensions()[Path(name).suffix.lower()]
        (drawn(image) if isinstance(image, int) else image).save(buffer, kind, **options)
        return self.write(name, buffer.getvalue())

    def steps(self, name="guide.md", count=3, then=""):
        """A document of `count` steps, each followed by its picture, and then some more Markdown."""
        for number in range(count):
            self.picture(str(Path(name).parent / f"{number}.png"), number)
        return self.write(name, "".join(f"Step {k}\n\n![]({k}.png)\n\n" for k in range(count)) + then)

    def build(self, **options):
        assert build(self.docs, output=self.output, **options) == 0
        return self.items()

    def items(self):
        files = sorted(self.output.glob("jsonl/*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]

    def true_order(self, item):
        paths = [self.output / "images" / part["image_path"] for part in item["content"] if part["type"] == "image"]
        return [paths[candidate] for candidate in item["answer"]]

    def solved(self, item):
        """The item with its answer applied: its texts, and the number of the picture at each placeholder."""
        numbers = (self.recognise(path) for path in self.true_order(item))
        return [part["content"] if part["type"] == "text" else next(numbers) for part in item["content"]]

    def recognise(self, path):
        with Image.open(path) as image:
            errors = np.abs(KNOWN - cells_of(image)).mean(axis=(1, 2, 3))
        return int(errors.argmin()) if errors.min() < 20 else None

    def after_steps(self, markdown, **options):
        """What some Markdown becomes at the end of an ordinary document, where `x.png` is picture 9."""
        self.picture("x.png", 9)
        self.steps(then=markdown)
        (item,) = self.build(**options)
        return self.solved(item)[6:]

    def reports(self):
        return json.loads((self.output / "build-report.json").read_bytes())["documents"]

    def documents_left_out(self):
        return {report["document"]: report["left_out"]["reason"] for report in self.reports() if report["left_out"]}

    def pictures_left_out(self):
        return {each["source"]: each["reason"] for report in self.reports() for each in report["pictures_left_out"]}

    def files(self):
        paths = [path for path in self.output.rglob("*") if path.is_file()]
        return {path.relative_to(self.output).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project(tmp_path_factory.mktemp("project"))
