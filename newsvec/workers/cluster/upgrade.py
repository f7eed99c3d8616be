"""Takes over the work that a release with work of format 1 or 2 left in flight.

There, ingest sent each batch whole to the topic `batches`. The roles skip what those releases
left on `chunks` and `embedded`, and ingest sends every batch that is not yet matched again.
"""

from collections.abc import Iterator

import msgspec
import structlog
from msgspec.structs import replace

from newsvec.errors import StorageError
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Batch
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster.brokers import unless_refused
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.state.checkpoints import (
    WORK_FORMAT,
    checkpoint_changes,
    matched,
    read_checkpoint,
)
from newsvec.streams.storage.store import load
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.cluster.layout import LEAD_BATCHES, work_retention
from newsvec.workers.cluster.messages import chunk_messages
from newsvec.workers.cluster.payloads import read_payloads
from newsvec.workers.cluster.task import SupersededError, Task

_TOPIC = "batches"
_BATCHES_A_BEAT = 100

log = structlog.get_logger(__name__)


class _Whole(msgspec.Struct):
    batch: Batch
    receipt: Receipt


def take_over_work(task: Task, settings: PipelineSettings) -> None:
    """Send the unmatched batches again, as ingest, if an earlier release committed last.

    Raises:
        SupersededError: It did, since ingest's checkpoint has then changed.
        StorageError: Kafka no longer has one of them. Redis was not changed.
    """
    checkpoint, topics = read_checkpoint(task.store, "ingest"), task.topics
    if not checkpoint.next or checkpoint.format >= WORK_FORMAT:
        return
    first, last = matched(task.store) + 1, load(task.store, state.BATCHES, int) or 0
    partitions = len(topics.end("chunks"))
    for whole in _read_batches(topics, first, last):
        task.forward(chunk_messages(whole.batch, whole.receipt, partitions))
        if (whole.batch.number - first + 1) % _BATCHES_A_BEAT == 0:
            task.wait()
    with unless_refused(f"have Kafka empty the topic '{_TOPIC}'"):
        milliseconds = round(work_retention(settings).total_seconds() * 1000)
        topics.admin.configure(_TOPIC, {"retention.ms": str(milliseconds)})
    task.commit(checkpoint_changes("ingest", {0: replace(checkpoint, format=WORK_FORMAT)}))
    log.info("took over an earlier release's work", batches=max(last - first + 1, 0))
    raise SupersededError


def _read_batches(topics: KafkaTopics, first: int, last: int) -> Iterator[_Whole]:
    """Yield the batches from `first` to `last`, each once."""
    if first > last:
        return
    for whole in _read_from(topics, _offset_before(topics, first)):
        if whole.batch.number == first:
            yield whole
            if (first := first + 1) > last:
                return
    raise StorageError(
        f"Kafka no longer has batch {first}, which is not yet matched. Let the workers of the "
        "release before finish it, and then upgrade."
    )


def _offset_before(topics: KafkaTopics, number: int) -> int:
    oldest, end, back = topics.start(_TOPIC)[0], topics.end(_TOPIC)[0], LEAD_BATCHES
    while (start := end - back) > oldest:
        whole = next(_read_from(topics, start), None)
        if whole and whole.batch.number <= number:
            return start
        back *= 2
    return oldest


def _read_from(topics: KafkaTopics, offset: int) -> Iterator[_Whole]:
    for payload in read_payloads(topics, _TOPIC, _Whole, {0: offset}, any_format=True):
        yield payload.value
