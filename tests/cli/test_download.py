"""The real Hub client against a stand-in on loopback."""

import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.processes import finished, spawn
from tests.support.quizzes import MAKERS

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.asked.append((self.command, path))
        commit = self.server.commit
        if status := self.server.refuse(self.command, path):
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        if "/resolve/" in path:
            body = self.server.serve(files[path.partition(f"{commit}/")[2]])
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": n, "size": len(b), "oid": hashlib.sha1(b).hexdigest()}
                for n, b in files.items()
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps(
                {"id": "x/y", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            ).encode()
        self.send_response(200 if files else 401)
        headers = {"Content-Length": len(body), "ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": commit}
        for name, value in (headers | ({} if files else {"X-Error-Code": "GatedRepo"})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.commit = {}, [], COMMIT
        server.refuse, server.serve = lambda method, path: None, lambda body: body
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


@pytest.fixture
def published(hub, data):
    hub.files = {path.relative_to(data).as_posix(): path.read_bytes() for path in data.rglob("*.*")}
    return hub


def failure(*arguments):
    """The exit code and the last line of a download that reports no success."""
    code, out, err = finished(spawn("download", *arguments))
    assert (out, "Traceback" in err) == ("", False), err
    return code, err.splitlines()[-1]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, link=None):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            if link:
                member.type, member.linkname = tarfile.SYMTYPE, link
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("packing", ["loose", "zip", "bare tar"])
def test_a_download_is_ready_to_run_and_a_second_fetches_nothing(cli, hub, data, packing):
    pictures = {path.relative_to(data).as_posix(): path.read_bytes() for path in data.rglob("*.png")}
    bare = {name.removeprefix("images/"): content for name, content in pictures.items()}
    packed = {"loose": pictures, "zip": {"images.zip": zipped(pictures)}, "bare tar": {"images.tar.gz": tarred(bare)}}
    hub.files = packed[packing] | {
        "jsonl/cooking.jsonl": (data / "jsonl/cooking.jsonl").read_bytes(),
        "README.md": b"card",
    }
    code, _, err = finished(spawn("download"))
    assert code == 0, err
    assert "/api/datasets/BingliW/COHERENCE" in {path for _, path in hub.asked}
    assert (cli("check", "datasets").code, Path("datasets/README.md").exists()) == (0, False)
    hub.asked.clear()
    assert "unpacking" not in finished(spawn("download"))[2]
    assert not [path for method, path in hub.asked if method == "GET" and "/resolve/" in path]


@pytest.mark.parametrize(
    "files",
    [{"a.zip": zipped({"../../escaped": b"x"})}, {"a.tar.gz": tarred({"escaped": b""}, "../..")}],
    ids=["zip", "tar"],
)
def test_an_archive_cannot_reach_outside_its_folder(hub, files):
    hub.files = files
    code, _, err = finished(spawn("download", "interleavedbench"))
    assert (code, list(Path().rglob("escaped"))) == (2, [])
    assert "unsafe" in err
    assert "/api/models/mqliu/InterleavedBench" in {path for _, path in hub.asked}


def test_a_gated_dataset_says_what_to_do(hub):
    code, _, err = finished(spawn("download", "mmie"))
    assert (code, err.count("\n"), "HF_TOKEN" in err) == (2, 1, True)


@pytest.mark.parametrize("listings", [0, 1])
def test_a_failed_listing_is_no_success_in_a_folder_that_is_not_empty(published, listings):
    Path("datasets").mkdir()
    Path("datasets/README.md").touch()
    statuses = iter([None] * listings)
    published.refuse = lambda method, path: "/tree/" in path and next(statuses, 400)
    code, line = failure()
    assert (code, "10 of the 10 files" in line if listings else "cannot download" in line) == (1, True), line


def test_a_file_of_an_older_revision_does_not_pass_for_the_new_one(published):
    assert finished(spawn("download"))[0] == 0
    name = "jsonl/cooking.jsonl"
    published.commit, published.files[name] = "b" * 40, published.files[name].replace(b"Step", b"Part")
    published.refuse = lambda method, path: path.endswith(name) and 500
    code, line = failure()
    assert (code, "1 of the 10 files" in line, name in line) == (1, True, True), line
    published.refuse = lambda method, path: None
    assert (finished(spawn("download"))[0], Path("datasets", name).read_bytes()) == (0, published.files[name])


def test_a_file_that_was_cut_short_is_no_success_and_is_fetched_again(published):
    name = "images/cooking-0/0.png"
    published.serve = lambda body: body[:50] if body == published.files[name] else body
    code, line = failure()
    assert (code, name in line) == (1, True), line
    published.serve = lambda body: body
    assert (finished(spawn("download"))[0], Path("datasets", name).read_bytes()) == (0, published.files[name])


@pytest.mark.parametrize("limited", ["/COHERENCE", "/0.png"])
def test_a_rate_limit_advises_a_token(published, limited):
    published.refuse = lambda method, path: path.endswith(limited) and 429
    code, line = failure()
    assert (code, "rate limit" in line, "set HF_TOKEN" in line) == (1, True, True), line


def test_thousands_of_files_without_a_token_get_that_advice_first(hub):
    hub.files = {f"images/{number}.png": b"" for number in range(3001)}
    hub.refuse = lambda method, path: "/resolve/" in path and 400
    assert "has 3,001 files" in finished(spawn("download"))[2]


def test_offline_mode_is_named(published, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    code, line = failure()
    assert (code, "unset HF_HUB_OFFLINE" in line, published.asked) == (2, True, [])


@pytest.mark.parametrize("output", ["empty", "data"])
def test_a_repository_without_data_files_is_no_success_whatever_the_folder_held(hub, data, output):
    hub.files = {"README.md": b"card", "images/0.png": b"picture"}
    code, line = failure("--output", output)
    assert (code, "no data file" in line) == (2, True), line


def test_data_in_an_archive_counts_and_is_unpacked_again_if_it_is_gone(published):
    published.files = {"all.zip": zipped(published.files)}
    assert finished(spawn("download"))[0] == 0
    (picture := Path("datasets/images/cooking-0/0.png")).unlink()
    assert (finished(spawn("download"))[0], picture.exists()) == (0, True)


def test_a_file_system_on_which_the_client_cannot_lock_gets_a_remedy(published, monkeypatch, tmp_path):
    Path("sitecustomize.py").write_text(
        "import errno, fcntl\ndef flock(*_): raise OSError(errno.ENOLCK, 'No locks available')\nfcntl.flock = flock"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep if os.environ.get("PYTHONPATH") else None)
    code, line = failure()
    assert (code, "local disk with --output" in line) == (2, True), line


def test_the_clients_stale_lock_files_are_named(published):
    (stale := Path("datasets/.cache/huggingface/download/jsonl/cooking.jsonl.lock.soft")).parent.mkdir(parents=True)
    stale.touch()
    assert str(stale.absolute()) in finished(spawn("download"))[2]


@pytest.mark.parametrize(
    ("benchmark", "part", "fetched"),
    [("mmmu", (), 6), ("blink", ("--split", "test"), 2), ("mmmu-pro", ("--setting", "standard-4"), 1)],
)
def test_a_split_or_a_setting_can_be_fetched_alone(cli, hub, benchmark, part, fetched):
    source = MAKERS[benchmark](Path("source"))
    hub.files = {path.relative_to(source).as_posix(): path.read_bytes() for path in source.rglob("*.parquet")}
    code, out, err = finished(spawn("download", benchmark, *part))
    assert (code, len(list(Path("datasets", benchmark).glob("*/*.parquet")))) == (0, fetched), err
    assert cli(*out.partition("Next: coherence-eval ")[2].split()).code == 0
