"""The authors' real code beside ours, with the same scripted replies: equal requests and equal scores.

OFFICIAL_CLONES names a folder with clones of the repositories in docs/official.md, at the commits that we checked.
Their code runs unmodified and nothing is written into them.
"""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support import stand_ins


@pytest.fixture
def theirs(server, tmp_path, monkeypatch):
    """Runs a script of theirs and returns what it printed. Their relative paths lead to places within tmp_path."""
    (folder := tmp_path / "code/here").mkdir(parents=True)
    monkeypatch.chdir(folder)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-B", stand_ins.__file__])} "$@"\n')
    python.chmod(0o755)

    def call(path, *arguments, **variables):
        environment = {name: os.environ[name] for name in ("API_BASE", "API_KEY", "NO_PROXY")} | variables
        environment |= {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
        command = ["bash" if path.suffix == ".sh" else python, path, *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return call


@pytest.fixture
def ours(cli):
    def call(*arguments, code=0):
        result = cli(*arguments)
        assert result.code == code, result.err
        assert "Note:" not in result.out + result.err and "another wording" not in result.out + result.err

    return call
