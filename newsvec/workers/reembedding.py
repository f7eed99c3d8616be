"""Gives each kept article a vector of the current space.

The `vectors` topic is the only record of what is done, so an interrupted run resumes from it.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from newsvec.errors import StorageError
from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.model import Model
from newsvec.query.history import decoded
from newsvec.query.rebuild import Progress
from newsvec.query.replica import Replica
from newsvec.streams.inputs.parsing.markup import with_plain_text
from newsvec.streams.records import RecordKey, Records, space_of
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import Folder
from newsvec.streams.storage.parquet import id_numbers
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.topics import Position, Receipt, Topics
from newsvec.workers.retention import KeptBatch, Retention
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.embedder import embed


class _Embedded(RecordKey, kw_only=True):
    model: str


def reembed(connection: Connection, progress: Progress) -> int:
    """Publish the missing vectors, and return how many.

    A data folder must be open as its writer. A cluster's workers may be running.

    Raises:
        StorageError: The state is still another model's.
    """
    store, topics = connection.store, connection.topics
    if needs_migration(store):
        raise StorageError(
            "Another model made this state. Start the workers with this release and model, and "
            "try again once the learner has logged that it is migrated."
        )
    retention = Retention(store, topics)
    receipts = {batch: retention.receipt(batch) for of in retention.kept.values() for batch in of}
    kept = sum(receipts.values(), Receipt())
    if not (total := kept.counts.get("articles", 0)):
        return 0
    folder = (
        _FolderPublisher(connection, retention, receipts)
        if isinstance(connection, Folder)
        else None
    )
    model, done, published = Replica(store).model, 0, 0
    with threadpool_limits(1, "blas"):
        for articles, read, position in _unembedded(topics, model, kept.offsets["articles"]):
            if articles:
                features = Features([*map(with_plain_text, articles)])
                _, records = embed(model, features, utc_now(), backfill=True)
                if folder:
                    folder.publish(records, position)
                else:
                    topics.publish(records)
            done, published = done + read, published + len(articles)
            progress(done, total)
    return published


def _unembedded(
    topics: Topics, model: Model, end: Position
) -> Iterator[tuple[list[Article], int, Position]]:
    """For each page of `articles`, yield those to embed, its length, and the position after it.

    Those beyond `end` are still on their way through a cluster, which will embed them. An article
    that was updated needs a vector only for its last revision.
    """
    have, last = _vectors_in_space(topics, model.space), _last_revisions(topics)
    for values, position, partition in topics.read("articles"):
        beyond = max(position.get(partition, 0) - end.get(partition, 0), 0)
        matched = values[: max(len(values) - beyond, 0)]
        records = decoded(RecordKey, matched)
        keys = _keys_of(records)
        lacks = have.searchsorted(keys, "left") == have.searchsorted(keys, "right")
        lacks &= np.array([each.revision >= last.get(each.id, 0) for each in records], np.bool_)
        yield decoded(Article, compress(matched, lacks)), len(matched), position


def _vectors_in_space(topics: Topics, space: str) -> NDArray[np.uint64]:
    keys = [_keys_of([])]
    for page in topics.read("vectors"):
        records = decoded(_Embedded, page.values)
        keys.append(_keys_of([each for each in records if space_of(each.model) == space]))
    return np.sort(np.concatenate(keys))


def _last_revisions(topics: Topics) -> dict[str, int]:
    last: dict[str, int] = {}
    for page in topics.read("articles"):
        for each in decoded(RecordKey, page.values):
            if each.revision > last.get(each.id, 0):
                last[each.id] = each.revision
    return last


def _keys_of(records: Sequence[RecordKey]) -> NDArray[np.uint64]:
    """Ids are hashes, so the sum of one and a revision is as unique."""
    revisions = np.array([each.revision for each in records], np.uint64)
    return id_numbers([each.id for each in records]) + revisions


class _FolderPublisher:
    """Publishes a page's vectors so that retention removes them with its articles.

    Kafka needs none of this, since it removes all that precedes an expired batch.
    """

    def __init__(
        self, folder: Folder, retention: Retention, receipts: dict[KeptBatch, Receipt]
    ) -> None:
        self._folder, self._retention = folder, retention
        self._ends = sorted(
            ((r.offsets["articles"][0], b) for b, r in receipts.items() if "articles" in r.offsets),
            key=lambda item: item[0],
        )

    def publish(self, records: Records, position: Position) -> None:
        _, batch = self._ends[bisect_left(self._ends, position[0], key=lambda item: item[0])]
        with self._folder.database.transaction():
            self._retention.add_to(batch, self._folder.topics.publish(records))
            self._folder.store.commit(self._retention.changes())
