from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence_eval.authoring.articles import Article
from coherence_eval.authoring.items import make_item
from coherence_eval.authoring.pictures import prepare


def test_an_item_follows_the_schema(project):
    project.steps("cooking/tea/guide.md", then="# Tea")
    (item,) = project.build()
    assert (item["dataset_type"], item["url_id"], item["title"]) == ("cooking", "cooking/tea/guide.md", "Tea")
    assert item["num_placeholders"] == 3
    assert [part["id"] for part in item["content"] if part["type"] == "image"] == [0, 1, 2]
    assert project.solved(item) == ["Step 0", 0, "Step 1", 1, "Step 2", 2, "Tea"]


def test_every_order_but_the_true_one_is_presented_about_as_often(project):
    article = Article(["a", "b", "c", "d"], [prepare(lambda k=k: project.drawn(k)) for k in range(3)])
    items = [make_item(article, domain="d", document="a.md", part=1, title="", seed=seed) for seed in range(500)]
    answers = Counter(tuple(item.record["answer"]) for item in items)
    assert (0, 1, 2) not in answers
    assert len(answers) == 5 and min(answers.values()) > 70


def test_a_run_of_pictures_keeps_its_first(project):
    project.picture("y.png", 8)
    assert project.after_steps("Then ![](x.png) ![](y.png) End") == ["Then", 9, "End"]
    assert project.pictures_left_out() == {"y.png": "no text between it and the picture before"}


def test_a_run_keeps_four_where_the_document_has_little_else(project):
    project.steps(count=6)
    project.write("guide.md", "Jam " + "".join(f"![]({k}.png)" for k in range(6)) + " End")
    assert project.solved(project.build()[0]) == ["Jam", 0, 1, 2, 3, "End"]


def test_a_document_with_many_pictures_is_split_evenly(project):
    project.steps(count=22)
    first, second = project.build()
    assert project.solved(first)[-3:] == ["Step 10", 10, "Step 11"]
    assert project.solved(second)[:2] == ["Step 11", 11]
    assert first["data_id"] != second["data_id"]


def test_long_passages_keep_their_ends_and_split_the_document(project):
    project.steps(count=8)
    passage = "first " + "word " * 2_000 + "last"
    project.write("guide.md", "".join(f"{passage} ![]({k}.png) " for k in range(8)))
    items = project.build()
    assert [item["num_placeholders"] for item in items] == [4, 4]
    opening, _, middle, *_ = project.solved(items[0])
    assert opening == "[…] " + passage[-4_000:]
    assert middle == f"{passage[:2_000]} […] {passage[-2_000:]}"


FORMS = ["![secret]({}.png)", "<img alt='secret' src='{}.png'>", "![](/{}.png){{alt='secret'}}", "![[{}.png]]"]
FRAMES = ["{}", "- {}", "> {}", "## {}", "<div>\n<p>Note</p>\n</div>\n\n{}", "|Head|\n|-|\n|{}|"]


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(
    steps=st.lists(
        st.tuples(st.integers(0, 59), st.sampled_from(FORMS), st.sampled_from(FRAMES)),
        min_size=3,
        max_size=45,
        unique_by=lambda step: step[0],
    ),
    seed=st.integers(),
)
def test_the_answer_puts_every_picture_back_after_its_own_words(new_project, steps, seed):
    project = new_project()
    for number, _, _ in steps:
        project.picture(f"{number}.png", number)
    project.write("a.md", "\n\n".join(frame.format(f"Step {k} {form.format(k)}") for k, form, frame in steps))
    pictures = []
    for item in project.build(seed=seed):
        assert item["answer"] != sorted(item["answer"]) == list(range(item["num_placeholders"]))
        assert 3 <= item["num_placeholders"] <= 20
        assert "secret" not in str(item)
        solved = project.solved(item)
        assert all(text.endswith(f"Step {k}") for text, k in zip(solved[::2], solved[1::2], strict=False))
        pictures += solved[1::2]
    assert pictures == [number for number, _, _ in steps]


@pytest.mark.parametrize(
    "under",
    [
        "(a) Raw\n\nFigure 1: Eggs",
        "a) Raw\n\nb) Done\n\nFigure 1: Eggs",
        "（a）生\n\n图 1 鸡蛋",
        "(i) Raw\nFigure 1: Eggs",
        "(A) Raw\n\n![](y.png)\n\n(B) Done\n\n*Eggs*",
    ],
)
def test_sub_labels_go_with_their_caption(project, under):
    project.picture("y.png", 8)
    assert project.after_steps(f"Then\n\n![](x.png)\n\n{under}\n\nEnd") == ["Then", 9, "End"]


@pytest.mark.parametrize("under", ["(a) Boil.\n\n(b) Pour.", "(a) Boil as in Figure 1. Then pour."])
def test_a_lettered_list_under_a_picture_stays(project, under):
    assert project.after_steps(f"Then\n\n![](x.png)\n\n{under}") == ["Then", 9, under.replace("\n\n", "\n")]
