"""A place in which the docs' commands can run, and from which they can reach only the test's own servers."""

import os
import socket
import subprocess
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.cli.test_download import COMMIT, Hub
from tests.conftest import KEY
from tests.docs.inputs import respond
from tests.support.batches.server import BatchServer

_LOCAL_PROGRAMS = ("fc-list", "file", "ps", "uname")


@pytest.fixture
def provider(monkeypatch, isolated):
    """Every API, live and in batches."""
    with BatchServer() as server:
        server.respond = respond
        for name in ("API_BASE", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            monkeypatch.setenv(name, server.url)
        for name in ("API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(name, KEY)
        yield server
        server.shutdown()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    from huggingface_hub import constants

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.commit = {}, [], COMMIT
        server.refuse, server.serve = lambda method, path: None, lambda body: body
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        # The client read its variables when it was imported.
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": True,  # The guard could not see its native client.
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("HF_TOKEN", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def home(monkeypatch, tmp_path):
    """Commands run in ~/work, so that ../NAME is temporary too."""
    import matplotlib.font_manager  # noqa: F401  In the new home it would index the fonts again.

    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "bash")
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("ZSH", "XDG_")):
            monkeypatch.delenv(name)


@pytest.fixture
def refused(monkeypatch, provider, hub):
    """Stops every connection and name lookup that is not for our two servers, and lists those attempts.

    Commands run in this process. Another process would escape the check, so it is stopped too.
    """
    ours, attempts = {provider.server_address, hub.server_address}, []

    def guard(owner, name, target_of, is_allowed):
        original = getattr(owner, name)

        def guarded(*arguments, **keywords):
            if not is_allowed(target := target_of(*arguments, **keywords)):
                attempts.append(target)
                pytest.fail(f"a command tried to reach {target}")  # No Exception, which a client would retry.
            return original(*arguments, **keywords)

        monkeypatch.setattr(owner, name, guarded)

    def is_local(command):
        return Path(command[0]).name in _LOCAL_PROGRAMS or (command[0] == "git" and "rev-parse" in command)

    for name in ("connect", "connect_ex", "sendto"):
        guard(socket.socket, name, lambda *arguments: arguments[-1], ours.__contains__)
    guard(socket, "getaddrinfo", lambda host, port, *_, **__: (host, port), ours.__contains__)
    guard(subprocess.Popen, "__init__", lambda _, args, *__, **___: args, is_local)
    return attempts
