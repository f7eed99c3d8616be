"""A cluster's servers: topics in Kafka, and state in Redis."""

from newsvec.errors import InputError
from newsvec.settings import ClusterSettings
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.cluster.redis import TIMEOUT_SECONDS, RedisStore
from newsvec.streams.storage.connection import Connection


class Cluster(Connection):
    """One deployment on those servers. Each is contacted when it is first needed."""

    topics: KafkaTopics
    store: RedisStore

    def __init__(self, settings: ClusterSettings, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        if not settings.kafka:
            raise InputError("A cluster needs --kafka, or NEWSVEC_KAFKA.")
        store = RedisStore(settings.redis, settings.prefix, timeout_seconds)
        super().__init__(KafkaTopics(settings), store)
