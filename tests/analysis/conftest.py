import pytest

from tests.support.data import DOMAINS, Oracle, item_of, make_dataset
from tests.support.server import error


@pytest.fixture
def two_models(cli, server, tmp_path):
    """Of 12 items, good misses none. poor misses 9, and never sees cooking-0."""
    data = make_dataset(tmp_path / "data", 6, DOMAINS[:2], pictures=lambda number: 7 if number == 5 else 4)
    oracle = Oracle(data)

    def poor(seen):
        right = oracle.arrange(seen)
        if item_of(seen) == "cooking-0":
            return error(413, "too large")
        return str(right if item_of(seen).endswith("1") else [right[1], right[0], *right[2:]])

    for name, server.respond in (("good", oracle), ("poor", poor)):
        cli("run", data, "--model", f"api:{name}")
    server.seen.clear()
    return data
