import pytest

from tests.selection.sweeps import Sweeps


@pytest.fixture(scope="module")
def store(new_store):
    return new_store()


@pytest.fixture(scope="module")
def sweeps(finished, store):
    return Sweeps(finished, store)
