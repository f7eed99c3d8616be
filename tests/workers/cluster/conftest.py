from contextlib import closing

import pytest

from newsvec.settings import PipelineSettings
from newsvec.streams.storage.cluster import Cluster
from newsvec.workers.cluster import messages
from newsvec.workers.cluster.layout import prepare
from tests.support.news import publish
from tests.support.roles import (
    SLOTS,
)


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
