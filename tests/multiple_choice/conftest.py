from pathlib import Path

import pytest

from tests.support.quizzes import MAKERS


@pytest.fixture
def ask(cli, server):
    """Runs api:m, which answers B unless a test says otherwise. A benchmark's name alone gets a small dataset."""
    server.respond = lambda seen: "B"

    def call(benchmark, *flags, data=None, code=0):
        if data is None and not Path("datasets", benchmark).exists():
            MAKERS[benchmark](Path("datasets", benchmark))
        server.seen.clear()
        result = cli("run", data or "datasets", "--benchmark", benchmark, "--model", "api:m", *flags)
        assert result.code == code, result.err
        return result

    return call
