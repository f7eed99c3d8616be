from contextlib import closing

import pytest

from newsvec.errors import InputError, StorageError, UnavailableError
from newsvec.streams.storage.cluster.redis import RedisStore
from tests.support import services


@pytest.fixture
def server(tmp_path):
    """A Redis of its own, which a test may break."""
    yield from services.running(services.Redis, tmp_path)


@pytest.fixture
def store(server):
    with closing(RedisStore(server.url, "ours")) as store:
        yield store


@pytest.mark.parametrize("url", ["127.0.0.1:9", "redis://:secret/part@127.0.0.1:9"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="--redis must") as refusal:
        RedisStore(url, "ours")
    assert "secret" not in str(refusal.value)


@pytest.mark.services
@pytest.mark.slow
class TestWithAServer:
    def test_a_commit_on_a_value_that_has_changed_does_nothing(self, store):
        assert store.commit_if("a/at", None, {"a/at": b"1", "a/state": b"first"})
        assert store.commit_if("a/at", b"1", {"a/at": b"2", "a/state": b"successor"})
        assert not store.commit_if("a/at", b"1", {"a/at": b"3", "a/state": b"superseded"})
        assert not store.commit_if("a/at", None, {"a/state": None})
        assert (store.get("a/at"), store.get("a/state")) == (b"2", b"successor")

    def test_prefixes_do_not_meet(self, server, store):
        store.commit({"a/1": b"x"})
        with closing(RedisStore(server.url, "theirs")) as other:
            assert (other.get("a/1"), other.keys("")) == (None, [])

    def test_an_outage_is_told_apart_and_the_same_store_works_after_it(self, server, store):
        store.commit({"a/1": b"x"})
        server.stop()
        with pytest.raises(UnavailableError, match="Cannot reach Redis"):
            store.get("a/1")
        server.start()
        assert store.get("a/1") == b"x"

    def test_a_full_redis_takes_no_part_of_a_commit(self, server, store):
        server.client().config_set("maxmemory", "3mb")
        with pytest.raises(UnavailableError, match="maxmemory") as refusal:
            store.commit({"a/small": b"x", "a/large": b"x" * 8_000_000})
        assert len(str(refusal.value)) < 400
        assert store.keys("") == []

    def test_a_redis_that_evicts_is_refused(self, server, store):
        store.refuse_if_lossy()
        server.client().config_set("maxmemory", "100mb", "maxmemory-policy", "allkeys-lru")
        with pytest.raises(StorageError, match="noeviction"):
            store.refuse_if_lossy()

    def test_a_redis_that_saves_nothing_is_refused(self, server, store):
        server.client().config_set("appendonly", "no")
        with pytest.raises(StorageError, match="saves nothing"):
            store.refuse_if_lossy()
        server.client().config_set("save", "60 1")
        store.refuse_if_lossy()

    def test_a_wrong_password_is_no_outage_and_is_not_quoted(self, server):
        with pytest.raises(StorageError, match="refused the login") as refusal:
            RedisStore(server.url.replace(services.PASSWORD, "wrong-secret"), "ours").get("a/1")
        assert not isinstance(refusal.value, UnavailableError)
        assert "secret" not in str(refusal.value)
