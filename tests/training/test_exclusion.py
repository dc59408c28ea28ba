"""--exclude finds an evaluation set's articles and pictures by their content."""

import random
import shutil
import textwrap
from pathlib import Path

import pytest
from PIL import Image

from coherence_eval.training.known_texts import KnownTexts
from tests.support.data import SHARED, make_dataset, read_json, read_lines, write_lines
from tests.support.exports import ids_in
from tests.support.siblings import make_sibling


def prose(seed, sentences=12):
    choose = random.Random(seed).choices
    words = ["stir", "onion", "gently", "until", "golden", "then", "add", "water", "salt", "pan", "lid", "heat"]
    return " ".join(" ".join(choose(words, k=9)).capitalize() + "." for _ in range(sentences))


def photograph(seed):
    return Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(144)).resize((400, 300))


@pytest.fixture
def evaluation(tmp_path):
    """It has the ids and file names of `data`, and other content."""
    folder = make_dataset(tmp_path / "evaluation")
    rows = read_lines(path := folder / "jsonl/cooking.jsonl")
    for row in rows:
        for text, picture in zip(row["content"][::2], row["content"][1::2], strict=True):
            text["content"] = prose(picture["image_path"])
            photograph(picture["image_path"]).save(folder / "images" / picture["image_path"])
    write_lines(path, rows)
    return folder


def test_ids_titles_and_file_names_exclude_nothing(export, evaluation):
    assert "Excluded 0 of 3 items" in export("--exclude", evaluation).out
    assert len(ids_in()) == 3


def test_a_shared_article_and_a_shared_picture_are_left_out_and_counted(export, evaluation, edit, data):
    edit(0, prose("cooking-2/1.png").upper())
    shutil.copy(evaluation / "images/cooking-0/2.png", data / "images/cooking-1/0.png")
    result = export("--exclude", evaluation)
    assert (result.code, ids_in()) == (0, ["cooking-2"])
    assert "Excluded 2 of 3 items that overlap an evaluation set: 1 by the article, 1 by a picture alone." in result.out
    listed = [(one["id"], one["shares"], one["with"][-9:]) for one in read_json("out/export-report.json")["excluded"]]
    assert listed == [("cooking-0", "article", "cooking-2"), ("cooking-1", "picture", "cooking-0")]
    assert len(list(Path("out/images").glob("*/*"))) == 3


def test_a_picture_is_known_when_resized_recompressed_or_turned_by_exif(export, evaluation, data):
    photograph("cooking-0/0.png").resize((200, 150)).save(data / "images/cooking-1/2.png", "JPEG", quality=70)
    (exif := Image.Exif())[0x0112] = 6
    photograph("cooking-1/0.png").rotate(90, expand=True).save(data / "images/cooking-2/2.png", "JPEG", exif=exif)
    export("--exclude", evaluation, "--max-pixels", 100)
    assert ids_in() == ["cooking-0"]


def test_several_sets_and_another_benchmark_are_excluded_together(export, evaluation, edit, data, tmp_path):
    edit(0, prose("cooking-2/1.png"))
    for picture in make_sibling("alignmmbench", tmp_path / "other").rglob("*.*g"):
        shutil.copy(data / "images/cooking-2/1.png", picture)
    assert export("--exclude", evaluation, "--exclude", "alignmmbench:other").code == 0
    assert ids_in() == ["cooking-1"]


def test_an_evaluation_set_that_cannot_be_read_whole_is_never_passed_over_silently(export, evaluation):
    (evaluation / "images/cooking-1/1.png").unlink()
    result = export("--exclude", evaluation)
    assert (result.code, "not compared (1)" in result.err, "cooking-1/1.png" in result.err) == (1, True, True)
    shutil.rmtree(evaluation / "images")
    result = export("--exclude", evaluation)
    assert (result.code, "none of its pictures can be read" in result.err) == (2, True)


FOOTER = prose("footer", 30)
KNOWN = [prose(1), prose(2), prose(3)]
CHINESE = "先把冬瓜去皮，切成长条。再把肉末和葱姜搅拌均匀！卷好以后摆在盘子里。上锅蒸十五分钟左右；最后淋上芡汁即可。"


@pytest.mark.parametrize(
    ("passages", "found"),
    [
        ([textwrap.fill(text.upper(), 30) for text in KNOWN], "known"),
        ([f"**{text}**".replace(" ", "\u00a0") for text in KNOWN[::-1]], "known"),
        ([KNOWN[0].replace("pan", "pot", 2), "A new sentence stands here.", textwrap.fill(KNOWN[1], 30)], "known"),
        ([KNOWN[1][:400]], "known"),
        ([prose(4, 200), *KNOWN, prose(5, 200)], "known"),
        ([KNOWN[2], prose(6, 100)], "known"),
        (["新的开头。", CHINESE.replace("，", ",").replace("十五", "二十")], "chinese"),
        ([prose(7), KNOWN[1][:200], prose(8)], None),
        ([prose(9, 3), FOOTER], None),
        ([prose("site 1", 3) + " One more step.", FOOTER], "site 1"),
        (["", ""], None),
    ],
    ids="rewrapped restyled edited excerpt contained next-part chinese quotation footer with-footer no-text".split(),  # noqa: SIM905
)
def test_an_article_is_known_by_its_sentences(passages, found):
    texts = KnownTexts()
    for name, known in {"known": KNOWN, "chinese": [CHINESE], "empty": ["", ""]}.items():
        texts.add(known, name)
    for number in range(6):
        texts.add([prose(f"site {number}", 3), FOOTER], f"site {number}")
    assert texts.find(passages) == found


@pytest.mark.shared
def test_no_real_article_is_taken_for_another():
    rows = [row for path in (SHARED / "illustrated/jsonl").glob("*.jsonl") for row in read_lines(path)]
    articles = [[part["content"] for part in row["content"] if part["type"] == "text"] for row in rows]
    for own in range(2):
        texts = KnownTexts()
        for number, article in enumerate(articles[own::2]):
            texts.add(article, str(number))
        assert list(map(texts.find, articles[1 - own :: 2])) == [None] * 30
        assert [texts.find([*article, "An addition."]) for article in articles[own::2]] == list(map(str, range(30)))
