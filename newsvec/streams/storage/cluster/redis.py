"""State in Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from newsvec.errors import InputError, StorageError, UnavailableError
from newsvec.streams.storage.store import Changes

TIMEOUT_SECONDS = 60
"""The socket timeout. It must cover the sending of a whole model."""


class RedisStore:
    """A `Store` whose keys are `PREFIX:KEY`. A sorted set lists them, so that none is scanned for.

    Every method raises `UnavailableError` while Redis is down, loading, read-only or full.
    """

    def __init__(
        self, url: str | None, prefix: str, timeout_seconds: float = TIMEOUT_SECONDS
    ) -> None:
        self._prefix = f"{prefix}:"
        self._index = f"{prefix}::keys"
        self._queues = f"{prefix}::queue:"
        self._client = _client(url, timeout_seconds) if url else None

    @property
    def _redis(self) -> redis.Redis:
        """The client. Commands that only read topics never use it, and so need no URL."""
        if self._client is None:
            raise InputError("This needs the cluster's state. Give --redis, or NEWSVEC_REDIS.")
        return self._client

    def get(self, key: str) -> bytes | None:
        with _redis_errors():
            return cast(bytes | None, self._redis.get(self._prefix + key))

    def get_many(self, keys: list[str]) -> list[bytes | None]:
        """Return the values of one or more keys, in one round trip."""
        with _redis_errors():
            return cast(list[bytes | None], self._redis.mget(self._prefix + key for key in keys))

    def keys(self, prefix: str) -> list[str]:
        first = prefix.encode()
        with _redis_errors():
            keys = self._redis.zrangebylex(self._index, b"[" + first, b"(" + first + b"\xff")
        return [key.decode() for key in cast(list[bytes], keys)]

    def commit(self, changes: Changes) -> None:
        with _redis_errors(), self._redis.pipeline() as transaction:
            self._apply(transaction, changes)

    def commit_if(self, key: str, expected: bytes | bytearray | None, changes: Changes) -> bool:
        """Commit only if `key` still has the value `expected`, and say whether it did."""
        with _redis_errors(), self._redis.pipeline() as transaction:
            try:
                transaction.watch(self._prefix + key)  # type: ignore[no-untyped-call]
                if cast(bytes | None, transaction.get(self._prefix + key)) != expected:
                    return False
                self._apply(transaction, changes)
            except redis.WatchError:
                return False
        return True

    def _apply(self, transaction: redis.client.Pipeline, changes: Changes) -> None:
        transaction.multi()
        for key, value in changes.items():
            if value is None:
                transaction.delete(self._prefix + key)
                transaction.zrem(self._index, key)
            else:
                transaction.set(self._prefix + key, value)
                transaction.zadd(self._index, {key: 0})
        transaction.execute()

    def push(self, queue: str, value: bytes, seconds: float) -> None:
        """Leave a value for `pop`, for so long. It is no part of the state."""
        with _redis_errors(), self._redis.pipeline() as transaction:
            transaction.rpush(self._queues + queue, value)
            transaction.pexpire(self._queues + queue, round(seconds * 1000))
            transaction.execute()

    def pop(self, queue: str, wait_seconds: float = 0) -> bytes | None:
        """Take a value that was pushed, which then nobody else can."""
        with _redis_errors():
            if not wait_seconds:
                return cast(bytes | None, self._redis.lpop(self._queues + queue))
            found = self._redis.blpop([self._queues + queue], wait_seconds)
        return cast(bytes, found[1]) if found else None

    def refuse_if_lossy(self) -> None:
        """Raise `StorageError` if this Redis drops keys to make room, or keeps none on disk."""
        with _redis_errors():
            memory = self._redis.info("memory")
            persists = self._redis.info("persistence").get("aof_enabled") or self._takes_snapshots()
        if not persists:
            raise StorageError(
                "This Redis saves nothing to disk, so a restart would lose the model. "
                "Set its appendonly to yes."
            )
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise StorageError(
                "This Redis evicts keys when it is full, which would damage the state. "
                "Set its maxmemory-policy to noeviction."
            )

    def _takes_snapshots(self) -> bool:
        try:
            return self._redis.config_get("save").get("save") != ""
        except redis.ResponseError:  # hosted services withhold CONFIG, and persist in their own way
            return True

    def close(self) -> None:
        if self._client:
            self._client.close()


def _client(url: str, timeout_seconds: float) -> redis.Redis:
    try:
        return redis.Redis.from_url(
            url,
            socket_connect_timeout=5,
            socket_timeout=timeout_seconds,
            retry=Retry(ConstantBackoff(0.1), 1, (redis.ConnectionError,)),  # for a dead connection
        )
    except ValueError:
        # The cause can quote the URL, and so the password.
        raise InputError(
            "--redis must look like redis://[:PASSWORD@]HOST:PORT, or rediss:// for TLS. "
            "Percent-encode any of / ? # @ in the password."
        ) from None


@contextmanager
def _redis_errors() -> Iterator[None]:
    try:
        yield
    except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
        raise StorageError(f"Redis refused the login. Check --redis: {error}") from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        raise UnavailableError(f"Cannot reach Redis. Check --redis: {error}") from None
    except redis.RedisError as error:
        # An error in a transaction quotes its command, value and all, before the reason.
        reason = str(error).rpartition("caused error: ")[2][:300]
        raise UnavailableError(f"Redis cannot do its work: {reason}") from None
