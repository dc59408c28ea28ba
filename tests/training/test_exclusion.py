"""--exclude finds an evaluation set's articles and pictures by their content."""

import base64
import io
import random
import shutil
import textwrap
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from coherence_eval.messages import Picture
from coherence_eval.training.known_pictures import KnownPictures, look_at
from coherence_eval.training.known_texts import KnownTexts
from tests.support.data import SHARED, make_dataset, read_json, read_lines, write_lines
from tests.support.exports import ids_in
from tests.support.quizzes import choice_row, write_table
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
    assert (
        "Excluded 2 of 3 items for overlap with 3 evaluation items: 1 by the article, 1 by a picture alone."
        in result.out
    )
    listed = [(one["id"], one["shares"], one["with"][-9:]) for one in read_json("out/export-report.json")["excluded"]]
    assert listed == [("cooking-0", "article", "cooking-2"), ("cooking-1", "picture", "cooking-0")]
    assert len(list(Path("out/images").glob("*/*"))) == 3


def test_a_picture_is_known_when_resized_recompressed_or_turned_by_exif(export, evaluation, data):
    photograph("cooking-0/0.png").resize((200, 150)).save(data / "images/cooking-1/2.png", "JPEG", quality=70)
    (exif := Image.Exif())[0x0112] = 6
    photograph("cooking-1/0.png").rotate(90, expand=True).save(data / "images/cooking-2/2.png", "JPEG", exif=exif)
    export("--exclude", evaluation, "--max-pixels", 100)
    assert ids_in() == ["cooking-0"]


def test_the_other_parts_of_a_shared_article_go_with_it(export, evaluation, edit):
    edit(0, prose("cooking-2/1.png"), url_id="guide", title="Guide")
    edit(2, url_id="guide", title="Guide")
    export("--exclude", evaluation)
    assert ids_in() == ["cooking-1"]


def labelled(text, colour="white", side=224):
    ImageDraw.Draw(picture := Image.new("RGB", (side, side), colour)).text((8, 8), text, fill="black")
    return picture


@pytest.mark.parametrize(
    ("known", "other", "is_found"),
    [
        (photograph(1), photograph(1).convert("L"), True),
        (photograph(1).convert("L"), photograph(1), True),
        (labelled("1"), labelled("1").convert("RGBA"), True),
        (labelled("1"), labelled("2"), False),
        (labelled("", "#102030"), labelled("", "#102031"), False),
        (labelled("item 1", "#c0c0ff", 64), labelled("item 1", "#c0d0ff", 64), False),
        (labelled("item 1-2", side=64), labelled("item 3-2", side=64), False),
    ],
)
def test_a_copy_in_grey_is_known_and_plain_pictures_are_told_apart(known, other, is_found):
    known.save("known.png")
    other.save("other.png")
    (pictures := KnownPictures()).add(look_at(Picture("known.png")), "known")
    assert bool(pictures.find(Picture("other.png"))) == is_found


def test_several_sets_and_another_benchmark_are_excluded_together(export, evaluation, edit, data, tmp_path):
    edit(0, prose("cooking-2/1.png"))
    for picture in make_sibling("alignmmbench", tmp_path / "other").rglob("*.*g"):
        shutil.copy(data / "images/cooking-2/1.png", picture)
    assert export("--exclude", evaluation, "--exclude", "alignmmbench:other").code == 0
    assert ids_in() == ["cooking-1"]


def test_a_picture_inside_a_table_is_known(export, data):
    photograph(1).save(data / "images/cooking-0/0.png")
    photograph(1).resize((200, 150)).save(buffer := io.BytesIO(), "PNG")
    write_table(Path("quiz.tsv"), [choice_row(1, image=base64.b64encode(buffer.getvalue()).decode())])
    assert export("--exclude", "choice:quiz.tsv").code == 0
    assert ids_in() == ["cooking-1", "cooking-2"]


def test_another_benchmarks_data_gets_advice_that_export_can_follow(export):
    write_lines(Path("quiz.jsonl"), [choice_row(1)])
    excluded, exported = export("--exclude", "quiz.jsonl"), export(source="quiz.jsonl")
    assert (excluded.code, "name another benchmark as NAME:DATA" in excluded.err) == (2, True)
    assert (exported.code, "export takes no other" in exported.err) == (2, True)


def test_an_evaluation_set_that_cannot_be_read_whole_is_never_passed_over_silently(export, evaluation):
    (evaluation / "images/cooking-1/1.png").unlink()
    result = export("--exclude", evaluation)
    assert (result.code, "not compared (1)" in result.err, "cooking-1/1.png" in result.err) == (1, True, True)
    shutil.rmtree(evaluation / "images")
    result = export("--exclude", evaluation)
    assert (result.code, "none of its pictures can be read" in result.err) == (2, True)


def template(number):
    steps = ("Chop the onions and the garlic", "Fry them until they are golden", "Add water and cover the pan")
    return [f"Recipe {number}, step {k}: {step}, as the picture below shows." for k, step in enumerate(steps)]


FOOTER, NAVIGATION = prose("footer", 30), "Subscribe to our newsletter for more recipes like these"
KNOWN = [prose(1), prose(2), prose(3)]
CHINESE = "先把冬瓜去皮，切成长条。再把肉末和葱姜搅拌均匀！卷好以后摆在盘子里。上锅蒸十五分钟左右；最后淋上芡汁即可。"
ARTICLES = {
    "restyled": ([textwrap.fill(f"**{text.upper()}**", 30).replace(".", "") for text in KNOWN], "known"),
    "edited": ([KNOWN[1].replace("pan", "pot", 4), "A new sentence stands here.", KNOWN[0]], "known"),
    "an excerpt": ([KNOWN[1]], "known"),
    "contained": ([prose(4, 200), *KNOWN, prose(5, 200)], "known"),
    "the next part": ([KNOWN[2], prose(6, 100)], "known"),
    "short and wrapped": (["新的开头。", textwrap.fill(CHINESE.replace("，", ","), 9)], "chinese"),
    "one more version": ([prose("manual", 40), "Thanks"], "version 0"),
    "with a site's footer": ([prose("site 1") + " One more step.", FOOTER], "site 1"),
    "only a site's footer": ([prose(9, 3), FOOTER], None),
    "only a site's navigation": ([prose(9), NAVIGATION], None),
    "a quotation": ([prose(7), KNOWN[1][:200], prose(8)], None),
    "from the same template": (template(2), None),
    "no text": (["", ""], None),
}


@pytest.mark.parametrize("name", ARTICLES)
def test_an_article_is_known_by_its_words(name):
    texts, (passages, found) = KnownTexts(), ARTICLES[name]
    for known, article in {"known": KNOWN, "chinese": [CHINESE], "empty": ["", ""], "recipe": template(1)}.items():
        texts.add(article, known)
    for number in range(6):
        texts.add([NAVIGATION, prose(f"site {number}"), FOOTER], f"site {number}")
        texts.add([prose("manual", 40), f"Version {number}"], f"version {number}")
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
