from functools import partial

import pytest

from tests.support.checkpoints import checkpoint, make_template


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return make_template(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture
def store(template):
    """Stores a run of 40 items in a folder, given the numbers of those that it has right."""
    return partial(checkpoint, template)
