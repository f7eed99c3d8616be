import pytest

from tests.support.faulty_feed import FaultyFeed
from tests.support.following import publish


@pytest.fixture
def feed():
    with FaultyFeed() as server:
        publish(server, 0, 1, 2)
        yield server
