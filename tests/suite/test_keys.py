"""No key reaches another provider, a file or a log."""

from pathlib import Path

import pytest

from tests.conftest import KEY
from tests.support.server import Response, error


def keys(server):
    return {(seen.body["model"], seen.headers["Authorization"].removeprefix("Bearer ")) for seen in server.seen}


def test_each_model_keeps_its_address_and_key_whatever_the_variables_say(suite, providers, server, other_server):
    bare = {"model": "api:bare", "api_base": other_server.url}
    result = suite([{"model": "api:a"}, {"model": "api:b"} | providers[1], bare], **providers[0])
    assert keys(server) == {("a", "the-first-providers-key")}
    assert keys(other_server) == {("b", "the-second-providers-key"), ("bare", "EMPTY")}
    stored = "".join(path.read_text() for path in Path("results").rglob("*") if path.is_file())
    assert (result.code, "providers-key" in stored + result.out + result.err) == (0, False)


def test_a_model_without_its_own_takes_the_variables_which_beat_the_defaults(suite, oracle, server, other_server):
    models = [{"model": "api:a"}, {"model": "api:b", "api_base": server.url + "/"}]
    assert suite(models, api_base=other_server.url).code == 0
    assert (keys(server), other_server.seen) == ({("a", KEY), ("b", KEY)}, [])


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        ({"api_key_env": "ABSENT_KEY", "api_base": "http://127.0.0.1:9/v1"}, "ABSENT_KEY is not set"),
        ({"api_key_env": "sk-Pasted123SECRET", "api_base": "http://127.0.0.1:9/v1"}, "that api_key_env names"),
        ({"api_key_env": "SECOND_KEY"}, "API_BASE is set"),
    ],
)
def test_a_key_that_is_missing_or_has_no_address_fails_only_its_model(suite, providers, server, model, problem):
    result = suite([{"model": "api:a"} | model, {"model": "api:b"} | providers[0]])
    assert (result.code, keys(server)) == (1, {("b", "the-first-providers-key")})
    assert problem in result.out
    assert "SECRET" not in result.out + result.err


def test_a_refused_key_is_named_by_its_own_variable(suite, providers, server):
    server.respond = lambda seen: error(401, "Incorrect API key provided: the-first-providers-key")
    result = suite([{"model": "api:a"} | providers[0]])
    assert "check FIRST_KEY" in result.out
    assert "providers-key" not in result.out + result.err


def test_a_judge_has_its_own_pair_or_else_the_models(suite, sibling, providers, server, other_server):
    own = {f"judge_{name}": value for name, value in providers[1].items()}
    benchmarks = [sibling("alignmmbench", judge="api:far", **own), sibling("mmie", judge="api:near")]
    suite([{"model": "api:a"} | providers[0]], benchmarks)
    assert keys(server) == {("a", "the-first-providers-key"), ("near", "the-first-providers-key")}
    assert keys(other_server) == {("far", "the-second-providers-key")}


def test_the_default_pair_is_never_a_native_models_but_serves_its_judge(
    suite, sibling, providers, server, other_server, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-dummy-anthropic-key")
    reply = {"content": [{"type": "text", "text": "Three."}], "stop_reason": "end_turn"}
    other_server.respond = lambda seen: Response(reply | {"usage": {"input_tokens": 9, "output_tokens": 2}})
    model = {"model": "anthropic:c", "api_base": other_server.url.removesuffix("/v1")}
    assert suite([model], [sibling("alignmmbench")], judge="api:judge", **providers[0]).code == 0
    assert [str(seen.headers).count("the-dummy-anthropic-key") for seen in other_server.seen] == [1, 1]
    assert keys(server) == {("judge", "the-first-providers-key")}


def test_a_table_that_names_another_address_inherits_no_key(suite, sibling, providers, server, other_server):
    Path("first.toml").write_text(f'api_base = "{server.url}"\napi_key_env = "FIRST_KEY"')
    models = [{"model": "api:a", "api_base": other_server.url}]
    models.append({"model": "api:b", "api_base": other_server.url, "config": "first.toml"})
    judge = {f"judge_{name}": value for name, value in providers[0].items()} | {"judge": "api:j"}
    suite(models, [sibling("alignmmbench", judge_api_base=other_server.url)], api_key_env="FIRST_KEY", **judge)
    assert (server.seen, keys(other_server)) == ([], {(name, "EMPTY") for name in "abj"})


def test_a_judges_key_needs_its_address(suite, sibling, providers):
    benchmarks = [sibling("alignmmbench", judge="api:j", judge_api_key_env="SECOND_KEY")]
    result = suite([{"model": "api:a"}], benchmarks, "--dry-run", **providers[0])
    assert (result.code, "add judge_api_base" in result.out) == (2, True)
