"""Editing and composition items give their input pictures to the illustrator."""

import shutil
from pathlib import Path

import openai
import pytest
from PIL import Image

from coherence_eval import evaluate
from tests.support.data import ROOT, read_json, records_in
from tests.support.protocols import gemini_parts, inline
from tests.support.server import error
from tests.support.siblings import colours, make_edits, make_sibling, png, studio, to

PAINTER, JUDGE = ("--illustrator", "api:painter"), ("--judge", "api:judge")
BENCH = ("--benchmark", "interleavedbench", "--model", "api:m")
DRAWN = Path("results/m/interleavedbench/drawn-by-painter")
GEMINI_KEY = "AIza-dummy-0123456789"


def answer(seen):
    return f"<picture>小猫 {seen.text.split()[1]}</picture>"


usual = studio("interleavedbench", answer)


@pytest.fixture
def run(cli, server, tmp_path):
    """Item 0 is no edit, item 1 edits one picture, and item 2 composes three."""
    data, server.respond = make_edits(tmp_path / "d", 1, 3), usual
    return lambda *flags: cli("run", data, *BENCH, *flags)


def drawings(server):
    return sorted(to(server, "painter"), key=lambda seen: seen.body["prompt"])


def not_applied():
    return read_json(next(DRAWN.glob("*.manifest.json")))["not_applied"]


@pytest.mark.parametrize("later", [False, True], ids=["run", "score"])
def test_only_edits_send_their_inputs_and_never_the_reference(run, cli, server, later):
    def draw():
        return cli("score", "results", *PAINTER, *JUDGE) if later else run(*PAINTER, *JUDGE)

    run()
    result = draw()
    assert (result.code, "old rule" in result.out) == (0, False)
    assert [(seen.path, seen.body["prompt"], colours(seen.pictures)) for seen in drawings(server)] == [
        ("/v1/images/generations", "小猫 0", []),
        ("/v1/images/edits", "小猫 1", ["red"]),
        ("/v1/images/edits", "小猫 2", ["red", "lime", "blue"]),
    ]
    server.seen.clear()
    assert (draw().code, server.seen) == (0, [])


def test_the_form_is_the_one_that_the_sdk_sends(run, server):
    run(*PAINTER, "--illustrator-extra-body", '{"n": 1, "store": false, "svg": {"model": "a"}, "tags": ["b", "c"]}')
    with openai.OpenAI(base_url=server.url, api_key="dummy") as client:
        for ours in drawings(server)[1:]:
            files = [(name, data, kind) for _, name, kind, data in ours.files]
            client.images.edit(
                image=files if len(files) > 1 else files[0],
                model="painter",
                prompt=ours.body["prompt"],
                response_format="b64_json",
                n=1,
                extra_body={"store": False, "svg": {"model": "a"}, "tags": ["b", "c"]},
            )
            assert (ours.body, ours.files) == (server.seen[-1].body, server.seen[-1].files)


def test_a_model_that_refuses_response_format_is_asked_without_it(run, server):
    refusal = error(400, "Unknown parameter: 'response_format'.", param="response_format", code="unknown_parameter")
    server.respond = lambda seen: refusal if "response_format" in seen.body else usual(seen)
    assert (run(*PAINTER).code, not_applied()) == (0, [])
    assert [len(seen.files) for seen in drawings(server) if "response_format" not in seen.body] == [0, 1, 3]


@pytest.mark.parametrize("refusal", [error(404, "Not Found"), error(400, "Invalid value: 'painter'.", param="model")])
def test_an_api_that_cannot_edit_draws_from_the_text_and_the_run_says_so(run, server, refusal):
    server.respond = lambda seen: refusal if seen.files else usual(seen)
    result = run(*PAINTER, *JUDGE)
    assert (result.code, not_applied(), "input_pictures" in result.out) == (0, ["input_pictures"], True)


def test_an_unknown_model_is_not_taken_for_one_that_cannot_edit(run, server):
    server.respond = lambda seen: error(404, "No such model") if "images" in seen.path else usual(seen)
    result = run(*PAINTER)
    assert (result.code, not_applied(), "check the model's name" in result.out + result.err) == (1, [], True)


def test_inputs_pass_the_image_policy_which_then_binds_the_folder(run, cli, server):
    run()
    cli("score", "results", *PAINTER, "--max-pixels", 64)
    assert [picture.size for picture in drawings(server)[1].pictures] == [(8, 8)]
    result = cli("score", "results", *PAINTER)
    assert (result.code, "--max-pixels 64" in result.err, "--illustrator-tag" in result.err) == (2, True, True)


def test_a_setting_that_the_api_refused_can_be_corrected(cli, server, tmp_path):
    plain = studio("mmie", lambda seen: "No picture." if "Question 0" in seen.text else "<picture>a kite</picture>")
    server.respond = lambda seen: error(400, "Invalid size.") if seen.body.get("size") == "1" else plain(seen)
    command = ("run", make_sibling("mmie", tmp_path / "d", 2), "--benchmark", "mmie", "--model", "api:m", *PAINTER)
    assert cli(*command, "--illustrator-extra-body", '{"size": "1"}').code == 1
    assert cli(*command, "--illustrator-extra-body", '{"size": "auto"}').code == 0
    result = cli(*command)
    assert (result.code, "--illustrator-extra-body" in result.err) == (2, True)


def test_a_function_gets_the_description_and_then_the_inputs(server, tmp_path):
    server.respond, shown = usual, {}

    def painter(conversations):
        for (message,) in conversations:
            text, *pictures = message["content"]
            shown[text["text"]] = colours(part["image"] for part in pictures)
        return [Image.new("RGB", (8, 8))] * len(conversations)

    assert evaluate(make_edits(tmp_path / "d", 2), "api:m", benchmark="interleavedbench", illustrator=painter).complete
    assert shown == {"小猫 0": [], "小猫 1": ["red", "lime"]}


def test_the_seed_of_the_answers_reaches_the_illustrator(cli, run):
    Path("paint.py").write_text(
        "from PIL import Image\ndef paint(batch, seed): return [Image.new('RGB', (8, 8), seed % 2**24)] * len(batch)"
    )
    painter = ("--illustrator", "python:paint.py:paint", "--batch-size", 1)
    run("--tag", "a", *painter)
    run("--tag", "b", "--seed", 7, *painter)
    run("--tag", "c", "--seed", 7)
    cli("score", "results/c", *painter)
    a, b, c = ({path.name for path in Path("results", tag).rglob("*.png")} for tag in "abc")
    assert (len(b), a & b, b) == (3, set(), c)


@pytest.fixture
def with_gemini(run, other_server, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", GEMINI_KEY)
    return lambda *flags: run("--illustrator", "gemini:painter", "--illustrator-api-base", other_server.url, *flags)


@pytest.mark.parametrize("stream", [(), ("--stream",)])
def test_gemini_draws_and_edits(with_gemini, server, other_server, stream):
    parts = inline(png("black"), thought=True), "Here it is.", inline(png("blue"))
    other_server.respond = lambda seen: gemini_parts(seen, *parts)
    assert with_gemini(*JUDGE, *stream, "--picture-price", 2).code == 0
    asked = sorted(other_server.seen, key=lambda seen: seen.text[-1])
    assert [colours(seen.pictures) for seen in asked] == [[], ["red"], ["red", "lime", "blue"]]
    assert asked[0].body["generationConfig"]["responseModalities"] == ["TEXT", "IMAGE"]
    assert {colours(seen.pictures)[-1] for seen in to(server, "judge")} == {"blue"}
    assert read_json(DRAWN.parent / "summary.json")["phases"][1]["cost"] == 6


@pytest.mark.parametrize("finish", ["STOP", "NO_IMAGE", "IMAGE_SAFETY"])
def test_words_in_place_of_a_picture_are_a_refusal_and_never_a_path(with_gemini, other_server, tmp_path, finish):
    other_server.respond = lambda seen: gemini_parts(seen, str(tmp_path / "d/images/reference.png"), finish=finish)
    assert "refused some pictures" in with_gemini().out
    records = records_in(DRAWN, "*_drawn.jsonl")
    assert [(record["status"], record["prediction"][0]["image"]) for record in records] == [("refused", None)] * 3
    assert len(other_server.seen) == 3


def test_a_gemini_model_that_cannot_draw_stops_the_run(with_gemini, other_server):
    other_server.respond = lambda seen: error(400, "This model only supports text output.", code=400)
    result = with_gemini()
    assert (result.code, "name a model that makes pictures" in result.out + result.err) == (1, True)


@pytest.mark.parametrize("version", ["format-1-cases", "format-2-cases"])
def test_a_stored_run_goes_on_without_inputs_and_another_tag_gets_them(cli, server, tmp_path, monkeypatch, version):
    shutil.copytree(ROOT / "tests/fixtures/format-1-cases/data", tmp_path / "data")
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/fixtures" / version / "interleavedbench", tmp_path / "case"))
    server.respond = studio("interleavedbench")
    data = tmp_path / "data/interleavedbench"
    for command in (("score", "results", "--data", data), ("run", data, *BENCH)):
        result = cli(*command, *PAINTER, *JUDGE)
        assert (result.code, server.seen, "old rule for illustrator inputs" in result.out) == (0, [], True)
    assert cli("run", make_sibling("interleavedbench", data, 4), *BENCH, *PAINTER).code == 0
    assert [seen.path for seen in to(server, "painter")] == ["/v1/images/generations"] * 4
    result = cli("score", "results", *PAINTER, "--illustrator-tag", "again")
    assert (sum(bool(seen.files) for seen in server.seen), "old rule" in result.out) == (4, False)
