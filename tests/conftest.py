import os
from pathlib import Path

import pytest
from hypothesis import settings

from newsvec.settings import ClusterSettings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A test that forgets --feed meets a closed port on loopback, never GDELT.
os.environ["NEWSVEC_FEED"] = "http://127.0.0.1:9/"
os.environ["NEWSVEC_PORT"] = "0"  # and one that forgets --port takes a free one


@pytest.fixture(scope="session")
def real_data():
    """A folder of real GDELT files and labelled sets, which the project does not ship."""
    folder = os.environ.get("NEWSVEC_TEST_DATA")
    if not folder:
        pytest.skip("set NEWSVEC_TEST_DATA to a folder of real GDELT files")
    return Path(folder)


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    from tests.support import services

    yield from services.running(services.Kafka, tmp_path_factory.mktemp("kafka"))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    from tests.support import services

    yield from services.running(services.Redis, tmp_path_factory.mktemp("redis"))


@pytest.fixture
def cluster_settings(kafka_server, redis_server):
    """A new deployment on the shared servers."""
    prefix = f"test-{os.urandom(4).hex()}"
    return ClusterSettings(kafka=kafka_server.address, redis=redis_server.url, prefix=prefix)
