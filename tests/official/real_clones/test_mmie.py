"""MMIE's own judging beside ours."""

import re
from itertools import cycle, product
from pathlib import Path

import pytest

from tests.support.data import records_in
from tests.support.real_clones import CLONES, dump, needs_clones, summary_in
from tests.support.side_by_side import Scripted, awkward_pictures, contents, fields, shown

pytestmark = needs_clones

MMIE = CLONES / "MMIE"
MMIE_VERDICTS = [
    "Fine.\n### Score\n4",
    "A score of 2 at first.\n### Score\n**Final Score: 5**",
    "### Score\n2.5",
    "### Score: 3.5/6",
    "### Score\n1. Text: 4\n### Score\n4",
    "### Score\n6.4",
    "### Score\n7, so my score: 3",
    "### Score\n-0.4",
    "### Score\n- 3 -1",
    "<think>### Score\n1</think>### Score\n6",
    "### Scores\n３",
    "## score\n4",
    "",
]


@pytest.fixture
def mmie(server, theirs, ours):
    """Rows are (id, question, answer, reference). A block is a text, then True for a picture or a file's name."""
    names = cycle(awkward_pictures(Path("eval_inputs")))

    def blocks(given):
        if isinstance(given, str):
            return given
        return [{"text": text, "image": next(names) if picture is True else picture or None} for text, picture in given]

    def call(rows, code=0):
        named = ("question", "answer", "gt_answer")
        rows = [{"id": key, "model": "m"} | dict(zip(named, map(blocks, rest), strict=True)) for key, *rest in rows]
        # Cutting pictures into tiles is left to whatever serves the judge.
        judge = Scripted(server, MMIE_VERDICTS, lambda seen: shown(seen, lambda picture: picture.resize((448, 448))))
        file, printed = dump("eval_inputs/data.json", rows), theirs(MMIE / "main.py")
        asked, flags = judge.take(), ("--benchmark", "mmie", "--output-dir")
        ours("score", file, *flags, "ours", "--judge", "api:MMIE-Score", "--official", MMIE, code=code)
        ours("score", "eval_outputs/eval_result.json", *flags, "rescored")
        return printed, asked, judge.take()

    return call


def test_mmie(mmie):
    answers = [
        " A string with {braces}. \n",
        "",
        [("One", True), ("Two", True), ("Three", True), ("Four", True), ("Five", False)],
        [(None, True), ("", True), (" ", False), (None, False), ("末", True)],
        [("Text", False), ("", False), ("only <picture>a kite</picture>", False)],
        "<think>Draft</think> Done.",
        [],
    ]
    codes = cycle(["SA", "PBL", "MSR", "MSR_SA", "MSR_PBL"])
    references = cycle([[("42 {x}", True)], [(None, True), ("second", False)], [("", False)]])
    rows = [
        (
            f"{next(codes)}_{number}",
            [(f" Question {{{number}}} ", False), *[((None, "", " ", "Next")[n % 4], True) for n in range(pictures)]],
            answer,
            next(references),
        )
        for number, (pictures, answer) in enumerate(product(range(6), answers))
    ]
    printed, asked, sent = mmie(rows)
    assert contents(sent) == contents(asked) and len(asked) == 5 * len(answers)
    assert {(one.body["max_new_tokens"], one.body["do_sample"]) for one in asked} == {(1024, False)}
    assert all(fields(one, "model", "seed") == {"max_tokens": 1024, "temperature": 0} for one in sent)
    figures = {name: float(mean) for name, mean in re.findall(r"^(AVG|SA|PBL|MSR): (.+)", printed, re.MULTILINE)}
    for folder in ("ours", "rescored"):
        summary, judged = summary_in(folder), records_in(folder, "*_judged.jsonl")
        percent = summary["category_percent"] | {"AVG": summary["item_mean_percent"]}
        assert {name: round(value * 0.06, 3) for name, value in percent.items()} == figures
        assert f"Sample size: {sum(one['rating'] is not None for one in judged)}\n" in printed
    assert [summary_in("ours")[name] for name in ("protocol", "departures")] == ["official", []]


@pytest.mark.parametrize(
    "answer",
    ["See <picture>a kite</picture> fly.", [("Shown", True)] * 3 + [("Cut", "absent.png")]],
    ids=["our own markup", "an absent picture after the cut"],
)
def test_mmie_on_an_odd_answer(mmie, answer):
    _, asked, sent = mmie([("SA1", [("Go on.", False)], answer, [(None, False)])])
    assert contents(sent) == contents(asked)


def test_mmie_on_an_absent_picture(mmie):
    # Intended: theirs judges without it, and ours fails the item and names the file.
    _, asked, sent = mmie([("SA1", [("Go on.", "absent.png")], "Done.", [(None, False)])], code=1)
    assert (len(asked), sent) == (1, [])


def test_mmie_on_an_answer_that_holds_their_picture_tag(mmie):
    _, (asked,), (sent,) = mmie([("SA1", [("Go on.", False)], [("An <image> tag.", True)], [(None, False)])])
    (before, picture, after), (text, same, rest) = asked.content, sent.content
    assert (f"{before}<image>{after}", picture) == (f"{text}<image>{rest}", same)
    # Intended: their judge takes the first tag for the picture's place, and ours keeps the picture at its label.
    assert (before[-3:], text[-9:]) == ("An ", "Image-0: ")
