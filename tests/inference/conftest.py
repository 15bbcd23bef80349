import pytest

import pgm
from pgm.core.memory import memory_limit


@pytest.fixture
def set_limit():
    """`pgm.set_memory_limit`, undone after the test."""
    previous = memory_limit()
    yield pgm.set_memory_limit
    pgm.set_memory_limit(previous)
