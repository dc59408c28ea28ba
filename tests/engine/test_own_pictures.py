"""A model that returns pictures itself is evaluated on those."""

import io
import json
import random
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image

from coherence_eval import UsageError, evaluate
from coherence_eval.plugin import Picture, Reply
from tests.support.data import read_json, records_in
from tests.support.processes import finished, spawn, wait_until
from tests.support.protocols import gemini_parts, inline
from tests.support.server import DROP, Events, in_turn
from tests.support.siblings import colours, make_sibling, png, studio, to

RED, LIME, BLUE = (Image.new("RGB", (16, 16), colour) for colour in ("red", "lime", "blue"))
JUDGE, PAINTER = ("--judge", "api:judge"), ("--illustrator", "api:painter")
KEY = "AIza-dummy-0123456789"


def saying(reply):
    return lambda conversations: [reply] * len(conversations)


def answer(folder="results"):
    """The first answer's blocks, with each picture as its colour."""
    path = next(Path(folder).rglob("*_answers.jsonl"))
    blocks = records_in(path.parent, path.name)[0]["prediction"]
    return [(one["text"], one["image"] and colours([Image.open(path.parent / one["image"])])[0]) for one in blocks]


@pytest.fixture
def mmie(tmp_path, server):
    server.respond = studio("mmie")
    return make_sibling("mmie", tmp_path / "d", 1)


@pytest.mark.parametrize(
    ("reply", "blocks"),
    [
        (RED, [("", "red")]),
        (png("red"), [("", "red")]),
        (Reply("One.", picture=RED), [("One.", "red")]),
        (Reply("", picture=png("red")), [("", "red")]),
        (Reply("", input_tokens=3, parts=[RED, "One."]), [("", "red"), ("One.", None)]),
        (["One.", RED, png("lime"), "Two.", "Three."], [("One.", "red"), ("", "lime"), ("Two.\nThree.", None)]),
        (({"type": "image", "image": RED}, {"type": "text", "text": "One."}), [("", "red"), ("One.", None)]),
        (["No picture."], [("No picture.", None)]),
        (["<think>Draft", BLUE, "</think>One.", RED], [("One.", "red")]),
        (["One. <picture>a kite", RED, "</picture> Two."], [("One.", "red"), ("Two.", None)]),
    ],
    ids=range(10),
)
def test_a_functions_texts_and_pictures_become_blocks_in_their_order(mmie, server, reply, blocks):
    summary = evaluate(mmie, saying(reply), tag="t", benchmark="mmie", judge="api:judge", reasks=2).summary
    assert (answer(), summary["phases"][0]["statuses"], summary["phases"][0]["replies"]) == (blocks, {"ok": 1}, 1)
    assert colours(server.seen[0].pictures[1:]) == [colour for _, colour in blocks if colour]


@pytest.mark.parametrize("name", ["mmie", "interleavedbench"])
def test_they_survive_a_move_reach_the_judge_and_the_report_and_only_descriptions_are_drawn(
    cli, server, tmp_path, name
):
    server.respond, data = studio(name), make_sibling(name, tmp_path / "d", 1)
    reply = ["One. <picture>drawn already</picture>", RED, "Two. <picture>a kite</picture> Three.", BLUE]
    evaluate(data, saying(reply), tag="t", benchmark=name)
    shutil.move("results", "moved")
    assert evaluate(data, lambda _: 1 / 0, tag="t", benchmark=name, output_dir="moved").complete
    assert cli("score", "moved", *JUDGE).code == 0
    assert colours(server.seen[-1].pictures[1:]) == ["red", "blue"]
    assert cli("report", "moved").code == 0
    (item,) = Path().rglob("0-0.js")
    case = json.loads(item.read_text().partition(",")[2].removesuffix(");\n"))
    assert sum("picture" in part for part in case["views"][case["answers"][0]["drawn"]]) == 2
    assert cli("score", "moved", *PAINTER, *JUDGE).code == 0
    assert [seen.body["prompt"] for seen in to(server, "painter")] == ["a kite"]
    assert colours(server.seen[-1].pictures[1:]) == ["red", None, "blue"]


def test_no_text_names_a_file(mmie, server):
    evaluate(mmie, saying(RED), tag="t", benchmark="mmie")
    stored = f"pictures/{next(Path('results').rglob('*.png')).name}"
    for number, path in enumerate((stored, str(mmie / "images/reference.png"))):
        evaluate(mmie, saying([path, f"![]({path}) <image>{path}</image>"]), tag=number, benchmark="mmie")
        assert [image for _, image in answer(f"results/{number}")] == [None]
        for reply in ([{"type": "image", "image": path}], Reply("", picture=path), [Picture(path)]):
            with pytest.raises(UsageError, match="a picture must be a PIL image"):
                evaluate(mmie, saying(reply), tag="wrong", benchmark="mmie")


@pytest.mark.parametrize(
    ("reply", "said"),
    [([b"words"], "not a picture"), (png("red")[:50], "damaged"), ([{"type": "audio"}], "a part must be")],
    ids=range(3),
)
def test_a_wrong_picture_gets_a_clear_error(mmie, reply, said):
    with pytest.raises(UsageError, match=said):
        evaluate(mmie, saying(reply), tag="t", benchmark="mmie")


def test_another_benchmark_reads_the_text_alone(data):
    assert evaluate(data, saying(["[0, 1, 2]", RED]), tag="a").summary["statuses"] == {"ok": 3}
    assert evaluate(data, saying(RED), tag="b").summary["statuses"] == {"unparsed": 3}
    assert [record["raw_output"] for record in records_in("results")] == ["[0, 1, 2]"] * 3 + [""] * 3


@pytest.fixture
def gemini(mmie, other_server, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    return lambda name="m-image": (
        "run",
        mmie,
        "--benchmark",
        "mmie",
        "--model",
        f"gemini:{name}",
        "--api-base",
        other_server.url,
    )


@pytest.mark.parametrize("stream", [(), ("--stream",)])
def test_gemini_returns_pictures_between_its_texts(cli, gemini, server, other_server, stream):
    # Noise has the characters in which the two base64 alphabets differ.
    Image.frombytes("RGB", (16, 16), b"\0\0\xff" + random.Random(0).randbytes(765)).save(noise := io.BytesIO(), "PNG")
    draft = {"text": "Hmm.", "thought": True}, inline(png("black"), thought=True)
    parts = "On", "e.", inline(png("red"), thoughtSignature="c2ln"), inline(noise.getvalue()), KEY[:9], KEY[9:]
    other_server.respond = lambda seen: gemini_parts(seen, *draft, *parts)
    for _ in range(2):
        assert cli(*gemini(), *JUDGE, *stream).code == 0
    assert answer() == [("One.", "red"), ("", "blue"), ("[key]", None)]
    (asked,), (judged,) = other_server.seen, server.seen
    assert asked.body["generationConfig"]["responseModalities"] == ["TEXT", "IMAGE"]
    assert colours(judged.pictures[1:]) == ["red", "blue"]
    assert noise.getvalue() in [path.read_bytes() for path in Path("results").rglob("*.png")]
    assert not any(KEY.encode() in path.read_bytes() for path in Path("results").rglob("*.json*"))
    assert read_json("results/m-image/mmie/summary.json")["phases"][0]["pictures"] == 2


def test_a_broken_stream_and_a_damaged_picture_are_counted_and_asked_for_again(cli, gemini, other_server):
    other_server.respond = in_turn(
        lambda seen: Events([*gemini_parts(seen, inline(png("lime"))).events[:-1], DROP]),
        lambda seen: gemini_parts(seen, inline(png("blue")[:50])),
        lambda seen: gemini_parts(seen, inline(png("red"))),
    )
    assert cli(*gemini(), "--stream").code == 0
    summary = read_json("results/m-image/mmie/summary.json")
    assert (answer(), summary["statuses"], summary["input_tokens"]) == ([("", "red")], {"ok": 1}, 300)


def test_a_kill_loses_no_picture(cli, gemini, other_server, mmie):
    make_sibling("mmie", mmie, 2)
    never = threading.Event()
    other_server.respond = in_turn(lambda seen: gemini_parts(seen, inline(png("red"))), lambda seen: never.wait())
    process = spawn(*gemini(), "--concurrency", 1)
    wait_until(lambda: len(other_server.seen) == 2)
    process.kill()
    finished(process)
    other_server.respond = lambda seen: gemini_parts(seen, inline(png("blue")))
    assert (cli(*gemini()).code, len(other_server.seen)) == (0, 3)
    assert sorted(colours(map(Image.open, Path("results").rglob("*.png")))) == ["blue", "red"]


def test_an_image_model_is_asked_for_pictures_unless_its_run_began_otherwise(cli, gemini, other_server, mmie):
    other_server.respond = lambda seen: gemini_parts(seen, "One.")

    def describes(*arguments):
        assert cli(*arguments).code == 0
        return "<picture>" in other_server.seen[-1].text

    assert not describes(*gemini())
    assert describes(*gemini("m"))
    assert "responseModalities" not in other_server.seen[-1].body["generationConfig"]
    assert not describes(*gemini("m"), "--own-pictures", "--tag", "asked")
    assert describes(*gemini(), "--no-own-pictures", "--tag", "old")
    manifest = next(Path("results/old").rglob("*.manifest.json"))
    manifest.write_text(manifest.read_text().replace('"own_pictures": false', ""))
    make_sibling("mmie", mmie, 2)
    assert describes(*gemini(), "--tag", "old")
    assert not describes(*gemini())
    assert len(other_server.seen) == 6
