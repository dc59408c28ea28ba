"""anthropic: and gemini: their settings, their judges, and where their keys go."""

import json
import sys
from pathlib import Path

import pytest

from coherence_eval import evaluate
from coherence_eval.config.endpoints import address_in_use
from coherence_eval.config.options import Judging, Options
from coherence_eval.config.presets import Presets
from coherence_eval.config.roles import answering_model, judge_model
from tests.conftest import KEY
from tests.runners.conftest import NATIVE_KEYS
from tests.support.data import read_json, records_in
from tests.support.protocols import Said, is_streamed
from tests.support.server import Response, error
from tests.support.siblings import make_sibling

NATIVE = pytest.mark.parametrize("runner", ["anthropic", "gemini"])
VERDICT = {
    "error_reason": "It swapped two.",
    "primary_error_type": "Fine-Detail Miss",
    "secondary_error_types": ["Visual Hallucination", "Step-State Confusion"],
}


@pytest.fixture(autouse=True)
def answered(server):
    server.respond = Said("[0, 1, 2]")


def not_applied():
    return read_json(next(Path("results").rglob("*.manifest.json")))["not_applied"]


def keys_sent(server):
    keys = (KEY, *NATIVE_KEYS.values())
    return {key for seen in server.seen for key in keys if key in f"{seen.headers}{seen.path}"}


def test_what_anthropic_cannot_honour_is_named_first_and_recorded(ask, server):
    result = ask("anthropic", "--top-p", 0.9, "--reasoning-effort", "minimal")
    assert list(server.seen[0].body) == ["model", "max_tokens", "messages"]
    assert not_applied() == ["temperature", "top_p", "seed", "reasoning_effort"]
    assert result.err.index("does not take temperature, top_p, seed, reasoning_effort") < result.err.index("1/1")
    assert "Not applied" in ask("anthropic", "--top-p", 0.9, "--reasoning-effort", "minimal").out


def test_a_setting_forced_through_the_extra_body_is_applied(ask, server):
    ask("anthropic", "--extra-body", '{"temperature": 0}')
    assert (server.seen[0].body["temperature"], not_applied()) == (0, ["seed"])


@pytest.mark.parametrize(
    ("effort", "anthropic", "gemini"),
    [
        (
            "high",
            {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "high"}},
            {"includeThoughts": True, "thinkingLevel": "HIGH"},
        ),
        ("none", {"thinking": {"type": "disabled"}}, {"thinkingBudget": 0}),
        (
            "2048",
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
            {"includeThoughts": True, "thinkingBudget": 2048},
        ),
    ],
)
def test_reasoning_effort_becomes_each_apis_own_setting(ask, server, effort, anthropic, gemini):
    for runner in ("anthropic", "gemini"):
        assert ask(runner, "--reasoning-effort", effort, "--tag", runner).code == 0
    assert server.seen[0].body.items() >= anthropic.items()
    assert server.seen[1].body["generationConfig"]["thinkingConfig"] == gemini


@NATIVE
def test_an_effort_that_the_model_refuses_stops_the_run(ask, server, runner):
    said = {
        "anthropic": "adaptive thinking is not supported on this model",
        "gemini": "Thinking level is not supported",
    }
    server.respond = lambda seen: error(400, said[runner])
    result = ask(runner, "--reasoning-effort", "low")
    assert (result.code, len(server.seen), "--reasoning-effort" in result.err) == (1, 1, True)


def test_geminis_settings_are_sent_and_the_extra_body_joins_them(ask, server):
    extra = {"generation_config": {"media_resolution": "MEDIA_RESOLUTION_LOW", "seed": None}, "safetySettings": []}
    assert ask("gemini", "--top-p", 0.9, "--extra-body", json.dumps(extra)).code == 0
    (seen,) = server.seen
    assert (seen.path, seen.body["safetySettings"], not_applied()) == ("/v1beta/models/m:generateContent", [], [])
    assert seen.body["generationConfig"] == {
        "maxOutputTokens": 6000,
        "temperature": 0,
        "topP": 0.9,
        "thinkingConfig": {"includeThoughts": True},
        "mediaResolution": "MEDIA_RESOLUTION_LOW",
    }


def test_a_gemini_model_that_cannot_think_is_not_asked_for_its_thoughts(ask, server):
    refusal = error(400, "Thinking is not supported by this model.")
    server.respond = lambda seen: refusal if "thinkingConfig" in str(seen.body) else Said("[0, 1, 2]")(seen)
    assert (ask("gemini").code, len(server.seen)) == (0, 2)


def test_a_prompt_that_gemini_blocks_is_refused_and_counted(ask, server):
    body = {"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 70}}
    server.respond = lambda seen: Response(body)
    assert (ask("gemini").code, records_in("results")[0]["status"]) == (0, "refused")
    assert read_json("results/m/summary.json")["input_tokens"] == 70


def test_a_long_reply_from_anthropic_is_streamed(ask, server):
    assert (ask("anthropic", "--max-tokens", 32000).code, is_streamed(server.seen[0])) == (0, True)


def test_only_gemini_gives_log_probabilities(ask, server):
    result = ask("anthropic", "--protocol", "pairwise")
    assert (result.code, server.seen, "no log-probabilities" in result.err) == (1, [], True)
    top = [{"candidates": [{"token": "Yes"}, {"token": "No", "logProbability": -2}]}]
    server.respond = lambda seen: Response(
        {"candidates": [{"finishReason": "MAX_TOKENS", "logprobsResult": {"topCandidates": top}}]}
    )
    assert ask("gemini", "--protocol", "pairwise", "--tag", "g").code == 0
    assert records_in("results/g", "*_answers.jsonl")[0]["log_odds"][0][0] == pytest.approx(2)


@NATIVE
def test_a_native_judge_explains_misses_under_a_schema_that_it_may_refuse(ask, cli, server, runner):
    ask("api")
    server.seen.clear()
    refusal = error(400, {"anthropic": "output_config.format: not here", "gemini": "JSON mode is not enabled"}[runner])
    verdict = Said(json.dumps(VERDICT), '{"primary_error_type": "Visual Hallucination"}')
    server.respond = lambda seen: refusal if "Fine-Detail Miss'," in str(seen.body) else verdict(seen)
    assert cli("errors", "results", "--judge", f"{runner}:judge", "--api-base", server.url).code == 0
    assert len(server.seen) == 2
    (record,) = records_in("results_error_analysis", "*_verdicts.jsonl")
    assert record["prediction"]["primary_error_type"] == "Fine-Detail Miss"


@pytest.mark.parametrize(
    ("model", "judge"), [("api", "anthropic"), ("anthropic", "gemini"), ("gemini", "api"), ("anthropic", "api")]
)
def test_each_key_goes_only_to_its_own_api(cli, server, other_server, native_keys, tmp_path, monkeypatch, model, judge):
    keys = dict(zip(("api", "anthropic", "gemini"), (KEY, *NATIVE_KEYS.values()), strict=True))
    other_server.respond = Said("### Score: 4")
    monkeypatch.setenv("API_BASE", other_server.url)
    flags = ["--api-base", server.url, *["--judge-api-base", other_server.url] * (judge != "api")]
    data = make_sibling("mmie", tmp_path / "d", 1)
    result = cli("run", data, "--benchmark", "mmie", "--model", f"{model}:m", "--judge", f"{judge}:j", *flags)
    assert (result.code, keys_sent(server), keys_sent(other_server)) == (0, {keys[model]}, {keys[judge]})


@NATIVE
def test_no_address_or_key_that_was_meant_for_another_api_moves_a_native_one(runner, monkeypatch, native_keys):
    monkeypatch.setenv("JUDGE_API_BASE", "http://127.0.0.1:1")
    monkeypatch.setenv("JUDGE_API_KEY", "the judge's")
    spec = f"{runner}:m"
    beside_another = Options.from_keywords(judge=spec, api_base="http://127.0.0.1:2", api_key="the model's")
    for model in (
        answering_model(Options(), spec),
        judge_model(Options(**vars(beside_another) | {"answering": "api:m"})),
    ):
        assert address_in_use(model).startswith("https://") and model.api_key in NATIVE_KEYS.values()


def test_a_files_address_is_for_the_api_of_its_model(data, server, other_server, native_keys, monkeypatch):
    other_server.respond = server.respond
    Path("own.toml").write_text(f'model = "anthropic:m"\napi_base = "{other_server.url}"')
    assert evaluate(data, config="own.toml", limit=1, quiet=True).complete
    Path("other.toml").write_text(f'model = "api:m"\napi_base = "{server.url}"')
    monkeypatch.setenv("ANTHROPIC_BASE_URL", other_server.url)
    assert evaluate(data, "anthropic:n", config="other.toml", limit=1, quiet=True).complete
    assert (len(other_server.seen), server.seen) == (2, [])


@pytest.mark.parametrize("written", [{}, {"judge": "api:j"}, {"model": "vllm:v"}])
def test_a_files_address_stays_with_the_judge_that_it_may_be_for(written, monkeypatch):
    monkeypatch.delenv("API_BASE")
    presets = Presets(written | {"api_base": "http://127.0.0.1:1"}, {"api_base": Path("c.toml")})
    options = Options(judging=Judging("api:j"), presets=presets, answering="anthropic:m")
    assert answering_model(options, "anthropic:m").transport.api_base is None
    assert judge_model(options).transport.api_base == "http://127.0.0.1:1"


@NATIVE
def test_what_is_missing_is_named_before_anything_is_asked(ask, cli, data, server, runner, monkeypatch):
    assert "--image-url-mode" in ask(runner, "--image-url-mode", "file_url").err
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, {"gemini": "google.genai"}.get(runner, runner), None)
        assert f"coherence-eval[{runner}]" in ask(runner).err
    monkeypatch.delenv(f"{runner.upper()}_API_KEY")
    result = cli("run", data, "--model", f"{runner}:m")
    assert (result.code, f"set {runner.upper()}_API_KEY" in result.err, server.seen) == (2, True, [])
