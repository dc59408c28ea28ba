import os
import signal
from typing import NamedTuple

import pytest
from hypothesis import settings

from coherence_eval.cli.main import main
from tests.support.data import SHARED, Oracle, make_dataset
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

KEY = "sk-test-0123456789abcdef"
PROVIDERS = ("ANTHROPIC_", "GEMINI_", "GOOGLE_", "OPENAI_")
VARIABLES = ("OFFICIAL", "UPSTREAM_PROMPTS", "IMAGES_ROOT", "JSONL_DIR")


class Result(NamedTuple):
    code: int
    out: str
    err: str


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip(f"the reference data is not at {SHARED}")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test can reach a developer's own endpoint, key or results."""
    for name in list(os.environ):
        if "API_" in name or name.startswith(PROVIDERS) or name in VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch, isolated):
    server = Server()
    monkeypatch.setenv("API_BASE", server.url)
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def other_server(server):
    with Server() as other:
        yield other
        other.shutdown()


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return Result(code, *capsys.readouterr())

    return call


@pytest.fixture
def data(tmp_path):
    return make_dataset(tmp_path / "data")


@pytest.fixture
def oracle(data, server):
    server.respond = Oracle(data)
    return server.respond


@pytest.fixture
def run(cli, data, oracle):
    """Evaluates api:m on three items, into results/m."""
    return lambda *flags: cli("run", data, "--model", "api:m", *flags)
