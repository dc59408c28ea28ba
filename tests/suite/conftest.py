import pytest

from tests.support.siblings import make_sibling
from tests.support.suites import write_suite


@pytest.fixture
def providers(server, other_server, monkeypatch):
    """The options of a model at each of two providers. API_BASE and API_KEY are a third's, which is not there."""
    monkeypatch.setenv("API_BASE", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("FIRST_KEY", "the-first-providers-key")
    monkeypatch.setenv("SECOND_KEY", "the-second-providers-key")
    server.respond = other_server.respond = lambda seen: '{"Rating": 8} [0, 1, 2]'
    return {"api_base": server.url, "api_key_env": "FIRST_KEY"}, {
        "api_base": other_server.url,
        "api_key_env": "SECOND_KEY",
    }


@pytest.fixture
def coherence(data):
    return {"name": "coherence", "data": "data"}


@pytest.fixture
def sibling(tmp_path):
    return lambda name, **more: {"name": name, "data": make_sibling(name, tmp_path / name, 2).name} | more


@pytest.fixture
def suite(cli, coherence):
    def run(models, benchmarks=(coherence,), *flags, **defaults):
        return cli("suite", write_suite(models, benchmarks, **defaults), *flags)

    return run
