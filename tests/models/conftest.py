import socket

import pytest

from tests.support.data import DOMAINS, SHARED, read_lines, write_lines
from tests.support.models import make_adapter, make_tiny_qwen


@pytest.fixture(autouse=True)
def only_loopback(request):
    if request.node.get_closest_marker("engine") and [
        name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))
    ]:
        pytest.fail("Ray and vLLM probe outside addresses: run these tests in a network namespace with only loopback")


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory):
    """In a folder whose name does not give the model away."""
    return make_tiny_qwen(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="session")
def adapter(tiny_qwen, tmp_path_factory):
    return make_adapter(tiny_qwen, tmp_path_factory.mktemp("adapter"))


@pytest.fixture
def short_articles(tmp_path):
    """The shortest real article of each domain."""
    source, folder = SHARED / "illustrated", tmp_path / "real"
    for domain in DOMAINS:
        rows = read_lines(source / "jsonl" / f"{domain}.jsonl")
        write_lines(
            folder / "jsonl" / f"{domain}.jsonl", [min(rows, key=lambda row: len(str(row)) + 500 * len(row["answer"]))]
        )
    (folder / "images").symlink_to(source / "images")
    return folder
