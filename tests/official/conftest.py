import pytest

from tests.support.clones import make_clone


@pytest.fixture
def official(tmp_path):
    """The flag, with a stand-in clone of the named benchmark."""

    def flags(name="coherence"):
        folder = tmp_path / "my clones" / name
        return "--official", folder if folder.exists() else make_clone(name, folder)

    return flags
