"""Regenerate the bundled sample dataset in coherence_eval/sample: python -m scripts.sample"""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scripts.sample import pictures
from scripts.sample.canvas import Canvas

SAMPLE = Path(__file__).resolve().parents[2] / "coherence_eval" / "sample"


class Article(NamedTuple):
    title: str
    answer: list[int]  # Never [0, 1, 2], which is what a model says when it ignores the pictures.
    passages: dict[Callable[[Canvas], None], str]  # In reading order, keyed by the picture that fits.


ARTICLES = {
    "cooking": [
        Article(
            "Carrot Soup",
            [1, 2, 0],
            {
                pictures.carrots: "Scrub three large carrots and lay them on a board. Trim off the green tops.",
                pictures.pot: (
                    "Put everything in a pot with a litre of stock. Cover it and simmer on the stove for 20 minutes."
                ),
                pictures.soup: "Blend until smooth, then serve the soup in a bowl with a swirl of cream and a spoon.",
            },
        ),
        Article(
            "Hot Lemon Tea",
            [2, 1, 0],
            {
                pictures.kettle: "Fill the kettle with fresh water and heat it until steam puffs from the spout.",
                pictures.lemons: "While you wait, pick a ripe yellow lemon and cut a thick, juicy slice.",
                pictures.teacup: (
                    "Steep a tea bag in your favourite cup for three minutes. Add the juice and drink it hot."
                ),
            },
        ),
    ],
    "science": [
        Article(
            "The Water Cycle",
            [2, 0, 1],
            {
                pictures.sun: "The sun shines on the ocean and warms the waves. Some of the water rises as vapour.",
                pictures.rain: (
                    "High up, the vapour cools into a grey cloud. When its droplets grow heavy, they fall as rain."
                ),
                pictures.river: (
                    "In the mountains, snow melts and feeds a river, which winds down the valley and starts over."
                ),
            },
        ),
        Article(
            "How a Butterfly Grows",
            [0, 2, 1],
            {
                pictures.eggs: "Life begins as a cluster of tiny white eggs, glued to a green leaf.",
                pictures.caterpillar: (
                    "A hungry caterpillar hatches. It crawls along the branches and eats for two weeks."
                ),
                pictures.butterfly: (
                    "After a long rest in its chrysalis, a butterfly comes out and spreads its orange wings."
                ),
            },
        ),
    ],
    "storybird": [
        Article(
            "Miso Goes to Sea",
            [1, 0, 2],
            {
                pictures.cat: (
                    "Miso was a ginger cat who sat on the same rug every day. One morning she had had enough."
                ),
                pictures.sailboat: "She borrowed a little red sailboat, and the wind carried it far across the waves.",
                pictures.lighthouse: (
                    "Night fell, and she was lost. Then the beam of a striped lighthouse led her home."
                ),
            },
        ),
        Article(
            "Otto Flies Higher",
            [2, 0, 1],
            {
                pictures.owl: "Otto the owl sat on his branch, wide awake. His wings never took him high enough.",
                pictures.rocket: "So he built a rocket with red fins. Three, two, one, and it blasted off!",
                pictures.moon: "At last, there it was: the full moon, round and pale and covered in craters.",
            },
        ),
    ],
    "wikihow": [
        Article(
            "How to Grow a Sunflower",
            [1, 2, 0],
            {
                pictures.seedling: (
                    "Push a seed into a clay pot of soil. In about a week, a sprout with two leaves will appear."
                ),
                pictures.watering_can: "Fill a watering can and give the soil a gentle shower whenever it feels dry.",
                pictures.sunflower: (
                    "Move the plant outdoors after the last frost. By late summer, a tall yellow sunflower will bloom."
                ),
            },
        ),
        Article(
            "How to Camp for a Night",
            [2, 0, 1],
            {
                pictures.backpack: "Pack warm clothes, food and a torch in a backpack, and buckle it shut.",
                pictures.tent: "Pitch your tent on level grass near the trees while it is still light.",
                pictures.campfire: (
                    "After dark, light a small campfire with dry logs. Put out the flames before you sleep."
                ),
            },
        ),
    ],
}


def write_row(domain: str, data_id: str, article: Article) -> str:
    """Save the article's pictures and return its line of JSON."""
    # The picture of passage k becomes candidate answer[k].
    candidates = dict(zip(article.answer, article.passages, strict=True))
    content: list[dict[str, object]] = []
    for k, passage in enumerate(article.passages.values()):
        # Named after the shuffled position, so that a file name gives away neither subject nor answer.
        path = f"{domain}/{hashlib.sha256(f'{data_id}/{k}'.encode()).hexdigest()[:10]}.png"
        canvas = Canvas()
        candidates[k](canvas)
        canvas.finish().save(SAMPLE / "images" / path, optimize=True)
        content += [{"type": "text", "content": passage}, {"type": "image", "id": k, "image_path": path}]
    row = {
        "dataset_type": domain,
        "data_id": data_id,
        "url_id": f"sample-{data_id}",
        "title": article.title,
        "num_placeholders": len(article.answer),
        "answer": article.answer,
        "content": content,
    }
    return json.dumps(row) + "\n"


def main() -> None:
    for folder in (SAMPLE / "jsonl", SAMPLE / "images"):
        if folder.exists():  # Leftovers of an earlier sample would ship in the wheel.
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
    for domain, articles in ARTICLES.items():
        (SAMPLE / "images" / domain).mkdir()
        rows = [write_row(domain, f"{domain}-{n}", article) for n, article in enumerate(articles, 1)]
        (SAMPLE / "jsonl" / f"{domain}.jsonl").write_text("".join(rows), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
