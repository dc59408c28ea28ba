"""What diffusers: refuses before anything is loaded or paid for."""

import sys

import pytest

from tests.support.siblings import make_sibling


@pytest.fixture
def run(cli, server, tmp_path):
    return lambda *flags: cli("run", make_sibling("mmie", tmp_path / "d", 1), "--benchmark", "mmie", *flags)


@pytest.mark.parametrize("roles", [("--model", "diffusers:a"), ("--model", "api:m", "--judge", "diffusers:a")])
def test_it_neither_answers_nor_judges(run, server, roles):
    result = run(*roles)
    assert (result.code, "give it as --illustrator" in result.err, server.seen) == (2, True, [])


def test_its_extra_is_named(run, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "diffusers", None)
    result = run("--model", "api:m", "--illustrator", "diffusers:a")
    assert (result.code, "coherence-eval[diffusers]" in result.err, server.seen) == (2, True, [])
