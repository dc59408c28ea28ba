import pytest

from tests.support.protocols import ROUTES

NATIVE_KEYS = {"ANTHROPIC_API_KEY": "sk-ant-dummy-0123456789", "GEMINI_API_KEY": "AIza-dummy-0123456789"}


@pytest.fixture
def native_keys(server, monkeypatch):
    for name, key in NATIVE_KEYS.items():
        monkeypatch.setenv(name, key)


@pytest.fixture
def ask(cli, data, server, native_keys):
    """Evaluates RUNNER:m on one item, at the test's server."""

    def ask(runner, *flags):
        return cli("run", data, "--model", f"{runner}:m", "--api-base", server.url, "--limit", 1, *flags)

    return ask


@pytest.fixture(params=ROUTES, ids=lambda route: route[0] + "-streamed" * route[1])
def on_each_route(request, ask):
    runner, streamed = request.param
    return lambda *flags: ask(runner, *["--stream"] * streamed, *flags)
