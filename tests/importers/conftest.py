import pytest

from tests.importers.mover import Mover


@pytest.fixture
def mover(tmp_path):
    return Mover(tmp_path)
