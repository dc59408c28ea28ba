"""The real Hub client against a stand-in on loopback."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.processes import finished, spawn

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.asked.append((self.command, path))
        if "/resolve/" in path:
            body = files[path.partition(f"{COMMIT}/")[2]]
        elif "/tree/" in path:
            listing = [
                {"type": "file", "path": n, "size": len(b), "oid": hashlib.sha1(b).hexdigest()}
                for n, b in files.items()
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps(
                {"id": "x/y", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            ).encode()
        self.send_response(200 if files else 401)
        headers = {"Content-Length": len(body), "ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": COMMIT}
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
        server.files, server.asked = {}, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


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
