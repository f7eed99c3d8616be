"""A cluster's servers: topics in Kafka, and state in Redis."""

from newsvec.errors import InputError
from newsvec.settings import ClusterSettings
from newsvec.streams.storage.stores.redis import RedisStore
from newsvec.streams.storage.topics.kafka import KafkaTopics


class Cluster:
    """One deployment on those servers. Each is contacted when it is first needed."""

    def __init__(self, settings: ClusterSettings) -> None:
        if not settings.kafka:
            raise InputError("A cluster needs --kafka, or NEWSVEC_KAFKA.")
        self.topics = KafkaTopics(settings)
        self.store = RedisStore(settings.redis, settings.prefix)

    def close(self) -> None:
        self.topics.close()
        self.store.close()
