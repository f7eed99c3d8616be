from contextlib import closing
from functools import partial

import pytest

from newsvec.settings import PipelineSettings
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers.cluster import messages
from newsvec.workers.cluster.layout import prepare
from tests.support import services
from tests.support.news import publish
from tests.support.roles import (
    SLOTS,
)
from tests.support.shards import Shards


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    publish(folder, SLOTS)
    return folder


@pytest.fixture
def cluster(cluster_settings, monkeypatch):
    monkeypatch.setattr(messages, "CHUNK_ARTICLES", 20)
    with closing(Cluster(cluster_settings)) as cluster:
        prepare(cluster, PipelineSettings())
        yield cluster


@pytest.fixture
def shards(cluster):
    with closing(Shards(cluster)) as shards:
        yield shards


@pytest.fixture
def first_broker(tmp_path):
    """The first of three brokers, which is also the controller."""
    yield from services.running(partial(services.Kafka, overrides=services.GROUPS), tmp_path)
