import json
import re
from pathlib import Path

import pytest

from tests.support.data import DOMAINS, Oracle, item_of, make_dataset, read_json, read_lines, records_in, write_lines
from tests.support.server import completion
from tests.support.upstream import make_checkout

ARTICLE = "\n".join(f"Step {index} of cooking-0.\n[IMAGE_PLACEHOLDER]" for index in range(3))


def request_for(server, key="cooking-0"):
    return next(seen for seen in server.seen if key in seen.text)


def test_the_full_prompt_is_text_then_labelled_pictures_then_instructions(run, server):
    assert run().code == 0
    seen = request_for(server)
    assert [message["role"] for message in seen.body["messages"]] == ["user"]
    first, *middle, last = seen.parts
    assert "Article cooking-0" in first["text"]
    assert ARTICLE in first["text"]
    assert [part.get("text") for part in middle] == ["Image 0:", None, "Image 1:", None, "Image 2:", None]
    assert "last line" in last["text"]


def test_ablations_withhold_what_they_name_and_stand_side_by_side(run, cli, server, oracle):
    server.respond = lambda seen: oracle(seen) if seen.urls else "[0, 1, 2]"
    assert run("--ablation", "all").code == 0
    blind = [seen for seen in server.seen if not seen.urls]
    wordless = [seen for seen in server.seen if "Step" not in seen.text]
    assert (len(server.seen), len(blind), len(wordless)) == (9, 3, 3)
    assert not any("Article cooking" in seen.text for seen in blind + wordless)
    assert [path.parent.name for path in Path("results").rglob("*_eval.jsonl")] == ["m"]
    rows = json.loads(cli("stats", "results", "--by", "variant", "--format", "json").out)
    assert {row["group"]: row["exact"] for row in rows} == {"Full": 1, "Image only": 1, "Text only": 0}
    assert re.search("Full Exact.*Text only Exact", cli("stats", "results").out)


def test_upstream_wording_is_taken_byte_for_byte_without_its_imports(run, cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("UPSTREAM_PROMPTS", str(make_checkout(tmp_path / "clone")))
    server.respond = lambda seen: "[0, 1, 2]"
    assert run("--ablation", "all").code == 0
    texts = {seen.text for seen in server.seen}
    labels = "Image 0:\nImage 1:\nImage 2:"
    assert f"  Stand-in {{Article cooking-0}} 3/3\n{ARTICLE}\n\n{labels}\n\nGive the list. " in texts
    assert {f"Pictures alone.\n{labels}\nOrder them.", f"Words alone: {ARTICLE}"} <= texts
    assert read_json("results/m/summary.json")["wording"] == "upstream"
    assert "Prompt wording: upstream" in cli("stats", "results").out


def test_a_users_template_is_filled_and_the_data_stays_text(run, server, data, tmp_path):
    rows = read_lines(data / "jsonl/cooking.jsonl")
    write_lines(data / "jsonl/cooking.jsonl", [rows[0] | {"title": "{{ pictures }} {{ 7*7 }}"}])
    (tmp_path / "mine.jinja").write_text("\ufeffT={{ title }} n={{ placeholders }}\r\n{{ pictures }}\r\nGo.")
    run("--prompt", "mine.jinja")
    assert server.seen[0].text == "T={{ pictures }} {{ 7*7 }} n=3\nImage 0:\nImage 1:\nImage 2:\nGo."
    assert read_json("results/m/summary.json")["wording"] == "custom"


@pytest.mark.parametrize(
    ("template", "message"),
    [("no pictures", "never shows"), ("{{ pictures }}{{ titel }}", "titel"), ("{% if", "mine.jinja:1")],
)
def test_a_faulty_template_is_refused_before_any_request(run, server, tmp_path, template, message):
    (tmp_path / "mine.jinja").write_text(template)
    result = run("--prompt", "mine.jinja")
    assert (result.code, server.seen) == (2, [])
    assert message in result.err


def test_official_lenient_and_first_attempt_scores_stand_side_by_side(run, server, oracle):
    def respond(seen):
        if item_of(seen) == "cooking-0":
            return f"```\n{oracle.arrange(seen)}\n```"
        asked = sum(item_of(earlier) == item_of(seen) for earlier in server.seen)
        return "Hmm." if item_of(seen) == "cooking-1" and asked == 1 else oracle(seen)

    server.respond = respond
    result, summary = run("--reasks", 1), read_json("results/m/summary.json")
    assert [summary["scores"][name] * 3 for name in ("exact", "lenient_exact", "first_attempt_exact")] == [2, 3, 1]
    assert (summary["statuses"], summary["missed_by_official_parser"]) == ({"ok": 2, "unparsed": 1}, 1)
    assert "missed 1 right answers" in result.out
    assert len({seen.body["seed"] for seen in server.seen}) == len(server.seen) == 5


@pytest.fixture
def probe(cli, server, tmp_path):
    data = make_dataset(tmp_path / "larger", items=4, domains=DOMAINS[:2], pictures=lambda number: 4 + number % 2)
    server.respond = Oracle(data)

    def scores(*flags):
        assert cli("run", data, "--model", "api:m", *flags).code == 0
        return read_json(next(Path("results/m").glob("*/summary.json")))["scores"]

    return scores


def test_a_model_that_sees_is_steady_under_shuffles_and_distractors(probe, server):
    scores = probe("--shuffles", 3, "--distractors", 2)
    assert [scores[name] for name in ("exact", "every_order", "consistency")] == [1, 1, 1]
    assert (scores["position_bias"], scores["distractor_rate"], len(server.seen)) == (0, 0, 24)
    assert len({tuple(seen.urls) for seen in server.seen}) == 24


def test_copying_the_presented_order_shows_as_position_bias(probe, server):
    server.respond = lambda seen: str(list(range(len(seen.urls))))
    scores = probe("--shuffles", 4)
    assert scores["position_bias"] == pytest.approx(1 - scores["slot"])
    assert scores["position_bias"] > 0.6 > 0.4 > scores["consistency"]
    assert scores["every_order"] == 0


def test_distractors_come_from_other_articles_of_the_domain_and_are_counted(probe, server):
    oracle = server.respond

    def one_distractor(seen):
        right = oracle.arrange(seen)
        return str([min(set(range(len(seen.urls))) - set(right)), *right[1:]])

    server.respond = one_distractor
    assert probe("--distractors", 2)["distractor_rate"] == pytest.approx((1 / 4 + 1 / 5) / 2)
    for record in records_in("results", "*_answers.jsonl"):
        owners = [Path(path).parent.name for path in record["raw_input"]["images"]]
        assert [owner == record["key"] for owner in owners].count(False) == 2
        assert all(owner.startswith(record["dataset_type"]) for owner in owners)


def test_too_few_pictures_for_distractors_is_refused(run, server):
    result = run("--distractors", 7)
    assert (result.code, server.seen) == (2, [])
    assert "only 6 pictures" in result.err


def test_pairwise_solves_the_assignment_from_log_probabilities_not_words(run, server, oracle):
    def respond(seen):
        fits = oracle.is_at(seen.pictures[0], item_of(seen), int(re.search(r"Step (\d)", seen.text)[1]))
        return completion("Yes", logprobs={" Yes": -0.1, "No": -3} if fits else {"yes": -0.5, " No": -1})

    server.respond = respond
    result = run("--protocol", "pairwise")
    assert "27 requests for 3 items" in result.err
    assert read_json("results/m/pairwise/summary.json")["scores"]["exact"] == 1
    assert all(seen.parts[0]["type"] == "image_url" and seen.body["max_tokens"] == 1 for seen in server.seen)


def test_pairwise_says_when_an_api_has_no_log_probabilities(run, server):
    server.respond = lambda seen: "Yes"
    result = run("--protocol", "pairwise", "--concurrency", 1)
    assert (result.code, len(server.seen)) == (1, 1)
    assert "no log-probabilities" in result.err


def test_baselines_need_no_model(cli, tmp_path):
    data = make_dataset(tmp_path / "many", items=150)
    for name in ("random", "identity"):
        assert cli("run", data, "--model", f"baseline:{name}").code == 0
    assert {tuple(record["prediction"]) for record in records_in("results/baseline-identity")} == {(0, 1, 2)}
    assert read_json("results/baseline-random/summary.json")["exact_accuracy"] == pytest.approx(1 / 6, abs=0.08)
