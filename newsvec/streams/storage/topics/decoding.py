"""Tells a topic's records from whatever else may be on it."""

import logging

import msgspec
import structlog

from newsvec.errors import StorageError
from newsvec.streams.records import SCHEMA, TOPICS, Record

# Through `logging`, so that warnings never land in a subscriber's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class RecordDecoder:
    """Decodes one topic's messages. Anyone can write to Kafka, so some may not be records."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._decoder = msgspec.json.Decoder(TOPICS[topic])

    def __call__(self, value: bytes) -> Record | None:
        """Return the record, or log that the message is none.

        Raises:
            StorageError: A newer newsvec wrote it.
        """
        try:
            record: Record = self._decoder.decode(value)
        except (ValueError, RecursionError) as error:
            self._check(_schema_of(value))
            log.warning("skipped a message that is no record", topic=self._topic, why=str(error))
            return None
        self._check(record.schema)
        return record

    def _check(self, schema: int) -> None:
        if schema > SCHEMA:
            raise StorageError(f"A newer newsvec writes '{self._topic}'. Upgrade to read it.")


class _Versioned(msgspec.Struct):
    schema: int


def _schema_of(value: bytes) -> int:
    try:
        return msgspec.json.decode(value, type=_Versioned).schema
    except (ValueError, RecursionError):
        return 0
