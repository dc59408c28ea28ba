"""A program written against a release keeps working."""

import pytest

import coherence_eval
from tests.support.data import ROOT, SAMPLE
from tests.support.server import Server
from tests.support.siblings import make_sibling, studio
from tests.support.surface import surface

FIXTURES = ROOT / "tests/fixtures"


def released():
    lines = [line.split() for path in FIXTURES.glob("surface-*.txt") for line in path.read_text().splitlines()]
    return {(owner, word) for owner, *words in lines for word in words}


def test_every_released_name_flag_and_variable_is_still_there():
    assert ("run", "--api-base$OPENAI_BASE_URL") in released()
    assert released() - surface() == set()


def test_every_released_flag_of_run_is_still_a_keyword_of_evaluate():
    flags = {word for owner, word in released() if owner == "run" and word.replace("-", "").isalpha()}
    for flag in flags - {"--data", "--model", "--config", "--help", "--output-dir", "--tag", "--reasks"}:
        if not flag.startswith("--no-"):
            with pytest.raises(coherence_eval.UsageError, match=f"^{flag[2:].replace('-', '_')}: "):
                coherence_eval.evaluate(SAMPLE, "baseline:random", **{flag[2:].replace("-", "_"): object()})


@pytest.mark.parametrize(
    ("base", "key", "model"),
    [
        ("API_BASE", "API_KEY", "m"),
        ("OPENAI_BASE_URL", "OPENAI_API_KEY", "m"),
        ("JUDGE_API_BASE", "JUDGE_API_KEY", "judge"),
        ("ILLUSTRATOR_API_BASE", "ILLUSTRATOR_API_KEY", "painter"),
    ],
)
def test_each_released_pair_of_variables_names_an_endpoint(cli, server, monkeypatch, tmp_path, base, key, model):
    if model == "m":
        monkeypatch.delenv("API_BASE")
        monkeypatch.delenv("API_KEY")
    with Server() as own:
        own.respond = server.respond = studio("mmie")
        monkeypatch.setenv(base, own.url)
        monkeypatch.setenv(key, "its-own-key")
        roles = ("--model", "api:m", "--judge", "api:judge", "--illustrator", "api:painter")
        assert cli("run", make_sibling("mmie", tmp_path / "d", 1), "--benchmark", "mmie", *roles).code == 0
        own.shutdown()
    assert (model, "Bearer its-own-key") in {(seen.body["model"], seen.headers["Authorization"]) for seen in own.seen}
    assert model not in {seen.body["model"] for seen in server.seen}
