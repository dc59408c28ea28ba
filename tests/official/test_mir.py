"""MIR under --official, its rows that need a judge, and its sampler's own results."""

import json

import pytest
from PIL import Image

from coherence_eval.upstream import mir_results
from tests.support.data import read_json, records_in
from tests.support.siblings import make_sibling, studio, to


@pytest.fixture
def mir(tmp_path):
    """The right options are A, B, B, A, B, B."""
    return make_sibling("mir", tmp_path / "mir") / "all_data_rel.json"


@pytest.fixture
def ask(cli, mir):
    return lambda *flags: cli("run", mir, "--benchmark", "mir", "--model", "api:m", *flags)


def change(file, position, **fields):
    rows = read_json(file)
    rows[position] |= fields
    file.write_text(json.dumps(rows))


def test_a_request_has_their_words_pixels_and_sampling(ask, server, mir, official):
    change(mir, 1, question="Big <image>, small <image>, none <image>", options={"A": [1], "B": "é"})
    Image.new("RGBA", (400, 200), (9, 80, 200, 0)).save(mir.parent / "images/1.png")
    server.respond = lambda seen: "Your option: b\nReason: the correct answer is A for others."
    assert ask(*official("mir")).code == 0
    seen = next(seen for seen in server.seen if "Big" in seen.text)
    listed = 'Pick: {"A": [1], "B": "\\u00e9"} Then say why.'
    assert [part.get("text") for part in seen.parts] == ["Big ", None, ", small ", None, ", none ", "<image>", listed]
    assert [picture.size for picture in seen.pictures] == [(112, 56), (56, 56)]
    assert seen.pictures[0].getpixel((0, 0)) == (255, 255, 255)
    sampling = {"temperature": 0.7, "top_p": 0.8, "max_tokens": 512, "repetition_penalty": 1.05}
    assert sampling.items() <= seen.body.items()
    summary = read_json("results/m/mir/summary.json")
    assert (summary["scores"], summary["departures"][1:]) == ({"accuracy": pytest.approx(4 / 6)}, [])


def test_their_penalty_can_be_taken_out_and_that_is_named(ask, server, official):
    server.respond = lambda seen: "B"
    ask(*official("mir"), "--extra-body", '{"repetition_penalty": null}', "--images", "upright", "--samples", 2)
    assert "repetition_penalty" not in server.seen[0].body
    departures = read_json("results/m/mir-samples_2/summary.json")["departures"]
    assert [one.split()[0] for one in departures[1:]] == ["--samples", "--extra-body", "--images"]


def test_a_tag_without_a_picture_stays_text(ask, server, mir):
    change(mir, 0, question="Odd <image> <image> <image> <image7>")
    server.respond = lambda seen: "B"
    assert ask().code == 0
    assert [(len(seen.urls), seen.text.count("<image")) for seen in server.seen if "Odd" in seen.text] == [(2, 2)]


def test_a_conclusion_without_a_letter_is_matched_by_the_judge_alone(cli, ask, server, mir):
    change(mir, 0, conclusion="They are equally tall.")
    server.respond = studio("mir", verdict=lambda seen: "**Match:** yes" if "equally" in seen.text else "Option: A")
    assert "Only a judge can score 1" in cli("check", mir, "--benchmark", "mir").out
    unjudged = ask()
    assert (unjudged.code, "80.00% (5 of 6)" in unjudged.out, "add --judge" in unjudged.err) == (1, True, True)
    assert (cli("score", "results", "--judge", "api:judge").code, len(to(server, "m"))) == (0, 6)
    assert read_json("results/m/mir/summary.json")["scores"] == {"accuracy": pytest.approx(2 / 6)}
    assert sum("Right answer" in seen.text for seen in to(server, "judge")) == 1


def test_the_official_judge_matches_every_reply_with_the_conclusion(cli, ask, server, official):
    server.respond = studio("mir", verdict=lambda seen: "Yes." if "Right answer:\nA. Yes" in seen.text else "Match: no")
    ask()
    assert cli("score", "results", "--judge", "api:judge", *official("mir")).code == 0
    summary = read_json("results/m/mir/summary.json")
    assert summary["scores"] == {"accuracy": pytest.approx(2 / 6)}
    assert {"answers made without --official", "our judge prompt"} < set(summary["departures"])


def test_a_final_conclusion_beats_an_earlier_line_in_their_format(ask, server):
    server.respond = lambda seen: "Your option: A\nReason: hm. Wait.\n<conclusion>B</conclusion>"
    assert "66.67%" in ask().out


def test_a_sample_from_before_such_rows_were_read_is_kept(ask, server, mir):
    server.respond, rows = lambda seen: "B", read_json(mir)
    ask("--limit", 2, "--tag", "today")
    first = int(records_in("results/today", "*_answers.jsonl")[0]["raw_input"]["prompt"].split("Question ")[1][0])
    # Without its images the row is refused, as it was for its conclusion.
    change(mir, first, images=None)
    ask("--limit", 2)
    change(mir, first, images=rows[first]["images"], conclusion="Equally tall.")
    for _ in range(2):
        result = ask("--limit", 2)
        assert (result.code, "keeps its sample" in result.err, len(server.seen)) == (0, True, 4)


@pytest.fixture
def score(cli, mir, tmp_path):
    def call(choices, *flags):
        rows = [
            {"id": position, "sample_id": number, "option": "None", "response": f"Your option: {letter}\nReason: so."}
            for position, letters in enumerate(choices)
            for number, letter in enumerate(letters)
        ]
        (tmp_path / "vlm_results.json").write_text(json.dumps(rows, indent=4))
        return cli("score", "vlm_results.json", "--benchmark", "mir", "--data", mir, *flags)

    return call


def scores():
    return read_json("results/vlm_results/mir-samples_2/summary.json")["scores"]


def test_their_results_are_scored_by_position(cli, score):
    assert score(["AA", "BB", "AB", "BB", "BB", "BB"]).code == 0
    assert scores() == {"accuracy": 0.75, "easy": pytest.approx(4 / 6)}
    assert "75.00%" in cli("score", "results").out


def test_a_row_that_cannot_be_read_keeps_its_position(score, mir):
    change(mir, 1, images=None)
    assert score(["AA", "AA", "BB", "AA", "BB", "B"], "--partial").code == 1
    assert scores()["accuracy"] == 1


def test_where_the_sampler_started_is_inferred_only_if_it_is_certain(score, monkeypatch):
    monkeypatch.setattr(mir_results, "_THEY_SKIP", 3)
    assert "row 4 of the data" in score(["AA", "BB", "BB"], "--partial").err
    assert scores()["accuracy"] == 1
    unsure = score(["BB", "AA"], "--partial")
    assert (unsure.code, "--skipped-rows" in unsure.err) == (2, True)
    assert (score(["BB", "AA"], "--partial", "--skipped-rows", 2).code, scores()["accuracy"]) == (0, 1)
    assert score(["BB", "AA"], "--skipped-rows", 5).code == score(["AA"] * 7).code == 2
