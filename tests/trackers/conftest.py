import pytest

from tests.support.trackers import go_offline


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path, isolated):
    go_offline(monkeypatch, tmp_path)
