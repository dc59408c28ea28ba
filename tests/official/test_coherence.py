"""--official on COHERENCE's task and ablations."""

import base64
import io
import json

import pytest
from PIL import Image

import coherence_eval
from tests.support.data import ROOT, read_json, records_in
from tests.support.processes import script
from tests.support.server import error


def flags_named(folder="results/m"):
    return [one for one in read_json(f"{folder}/summary.json")["departures"] if one.startswith("--")]


def fields(seen):
    return {name: value for name, value in seen.body.items() if name != "messages"}


def test_a_request_has_their_words_pixels_and_fields_and_no_other(run, server, data, official):
    Image.new("RGBA", (32, 32), (200, 0, 0, 0)).save(data / "images/cooking-0/0.png")
    Image.new("RGB", (32, 32), (200, 0, 0)).save(theirs := io.BytesIO(), "JPEG", quality=95)
    server.respond = lambda seen: "[0, 1, 2]"
    assert run(*official()).code == 0
    first = next(seen for seen in server.seen if "cooking-0" in seen.text)
    assert fields(first) == {"model": "m", "temperature": 0.6, "max_completion_tokens": 6000}
    assert first.parts[0]["text"].startswith("  Stand-in {Article cooking-0} 3/3\n")
    assert first.parts[-1]["text"] == "\nGive the list. "
    assert first.urls[0] == f"data:image/jpeg;base64,{base64.b64encode(theirs.getvalue()).decode()}"
    assert (read_json("results/m/summary.json")["protocol"], flags_named()) == ("official", [])
    assert (run(*official()).code, len(server.seen)) == (0, 3)


@pytest.mark.parametrize("refusal", ["Unrecognized request argument supplied: max_completion_tokens", "Bad request"])
def test_a_server_without_the_newer_length_field_gets_the_older(run, server, oracle, official, refusal):
    server.respond = lambda seen: error(400, refusal) if "max_completion_tokens" in seen.body else oracle(seen)
    assert run(*official()).code == 0
    assert fields(server.seen[-1]) == {"model": "m", "temperature": 0.6, "max_tokens": 6000}


def test_a_server_that_refuses_both_length_fields_ends_the_run(run, server, official):
    server.respond = lambda seen: error(400, f"Unsupported parameter: '{list(seen.body)[2]}'")
    assert (run(*official(), "--limit", 1).code, len(server.seen)) == (1, 3)


def test_each_ablation_has_its_own_length_and_no_reasks(run, server, official):
    server.respond = lambda seen: "No list."
    run(*official(), "--ablation", "all", "--limit", 1)
    asked = [(seen.body["max_completion_tokens"], len(seen.urls)) for seen in server.seen]
    assert asked == [(6000, 3)] * 11 + [(8000, 0), (12120, 3)]
    assert flags_named("results/m/ablation_text_only") == []


def test_a_model_behind_no_api_gets_the_length_of_their_vllm_script(data, official):
    asked = []

    def model(conversations, max_tokens, temperature):
        asked.append((max_tokens, temperature))
        return ["[0, 1, 2]"] * len(conversations)

    done = coherence_eval.evaluate(data, model, tag="f", official=official()[1], temperature=0, limit=1)
    assert (asked, done.summary["departures"][1:]) == ([(12000, 0)], ["--temperature 0"])


@pytest.mark.parametrize(
    ("flags", "sent"),
    [
        (("--temperature", 0), {"temperature": 0}),
        (("--max-tokens", 99), {"max_completion_tokens": 99}),
        (("--top-p", 0.5), {"top_p": 0.5}),
        (("--reasks", 0), {}),
        (("--images", "upright"), {}),
        (("--max-pixels", 900), {}),
        (("--reasoning-effort", "low"), {"reasoning_effort": "low"}),
        (("--omit-temperature",), {}),
    ],
)
def test_an_explicit_flag_wins_even_at_our_default_and_is_named(run, server, official, flags, sent):
    assert run(*official(), *flags).code == 0
    assert sent.items() <= server.seen[0].body.items()
    assert flags_named() == [" ".join(map(str, flags))]


def test_a_config_file_wins_too_and_their_own_values_are_no_departure(run, server, official, tmp_path):
    (tmp_path / "mine.toml").write_text(f"temperature = 0.0\nofficial = {json.dumps(str(official()[1]))}\n")
    run("--config", "mine.toml", "--seed", 0)
    assert (flags_named(), "seed" in server.seen[0].body) == (["--temperature 0", "--seed 0"], True)
    run("--config", "mine.toml")
    assert "--seed 0" in flags_named()
    run(*official(), "--config", ROOT / "configs/paper-api.toml", "--tag", "same")
    assert flags_named("results/same") == []


@pytest.mark.parametrize(
    ("flags", "folder", "their_words"),
    [(("--shuffles", 2), "shuffles_2", True), (("--distractors", 1), "distractors_1", False)],
)
def test_a_probe_is_named_and_keeps_their_words_where_they_fit(run, server, official, flags, folder, their_words):
    run(*official(), *flags, "--reasks", 10)
    assert flags_named(f"results/m/{folder}") == [" ".join(map(str, flags))]
    assert ("Stand-in" in server.seen[0].text) == their_words


def test_two_templates_or_bodies_are_two_protocols_and_a_template_beats_their_words(run, server, official, tmp_path):
    for tag in "ab":
        (tmp_path / "mine.jinja").write_text(f"Template {tag} {{{{ pictures }}}}")
        run(*official(), "--tag", tag, "--prompt", "mine.jinja", "--extra-body", json.dumps({"user": tag}))
        assert server.seen[-1].text.startswith(f"Template {tag}")
    first, second = flags_named("results/a"), flags_named("results/b")
    assert ([one.split()[0] for one in first], set(first) & set(second)) == (["--prompt", "--extra-body"], set())


def test_extra_reasks_stay_named_once_they_were_allowed_and_too_few_do_not(run, official):
    for tag, times, named in (("more", 20, ["--reasks 20"]), ("fewer", 1, [])):
        run(*official(), "--tag", tag, "--reasks", times)
        run(*official(), "--tag", tag)
        assert flags_named(f"results/{tag}") == named


def test_one_folder_never_mixes_protocols(run, server, official):
    run()
    refused = run(*official())
    assert (refused.code, "--official" in refused.err, len(server.seen)) == (2, True, 3)


def test_a_run_made_with_the_three_flags_is_taken_over_for_free_and_says_so(run, server, official):
    run("--upstream-prompts", official()[1], "--config", ROOT / "configs/paper-api.toml")
    assert read_json("results/m/summary.json")["departures"] == ["--upstream-prompts", "--images upstream"]
    for _ in range(2):
        assert (run(*official()).code, len(server.seen)) == (0, 3)
        assert read_json("results/m/summary.json")["departures"][1:] == ["begun without --official"]
    back = run("--upstream-prompts", official()[1], "--config", ROOT / "configs/paper-api.toml")
    assert (back.code, "was made with --official" in back.err) == (2, True)


def test_settings_that_a_function_does_not_take_are_departures(data, official):
    done = coherence_eval.evaluate(data, lambda batch: ["[0]"] * len(batch), tag="f", official=official()[1])
    assert done.summary["departures"][1:] == ["max_tokens and temperature not applied"]


def test_the_error_analysis_names_the_departures_of_its_answers(cli, run, server, official):
    server.respond = lambda seen: "[0]"
    run(*official(), "--temperature", 0)
    cli("errors", "results", "--judge", "api:j", *official())
    assert "--temperature 0" in read_json("results_error_analysis/results_analysis.summary.json")["departures"]


def test_the_script_takes_the_variable(server, oracle, data, official, tmp_path):
    variables = {"API_MODEL": "m", "JSONL_DIR": data / "jsonl", "OFFICIAL": official()[1], "MAX_TOKENS": "77"}
    result = script(ROOT / "scripts/run_main_api.sh", "results", cwd=tmp_path, **variables)
    assert result.returncode == 0, result.stderr
    assert fields(server.seen[0]) == {"model": "m", "temperature": 0.6, "max_completion_tokens": 77}
    assert (server.seen[0].urls[0][:15], flags_named()) == ("data:image/jpeg", ["--max-tokens 77"])


def test_check_estimates_their_requests(cli, data, official, monkeypatch):
    monkeypatch.setenv("OFFICIAL", str(official()[1]))
    assert f"at most {3 * (8000 + 12120):,} output" in cli("check", data, "--ablation", "both").out
    assert "at most 18,000 output" in cli("check", data, "--ablation", "text_only", "--max-tokens", 6000).out


def test_score_rescores_an_official_run_and_never_relabels_another(cli, run, official):
    run(*official())
    run("--tag", "plain")
    assert "rescoring them takes --official" in cli("score", "results/m").err
    result = cli("score", "results", *official())
    assert ("stored scores" in result.err, "plain stays under our protocol" in result.err) == (False, True)


@pytest.mark.parametrize(("requeue", "again"), [(True, 3), (False, 0)])
def test_not_requeueing_only_keeps_stored_nulls(server, data, requeue, again):
    from argparse import ArgumentParser

    from coherence_eval.main_experiment import translation

    translation.add_run_flags(parser := ArgumentParser(), batch_size=1)
    server.respond = lambda seen: "No list."
    for retries, asked in (("1", 2), ("2", 2 + again)):
        words = ["--benchmark_file", str(data), "--output_dir", "results", "--limit", "1"]
        translation.evaluate(parser.parse_args([*words, "--max_prediction_retries", retries]), "api:m", requeue=requeue)
        assert len(server.seen) == len(records_in("results")[0]["attempts"]) == asked
