"""The shard's role: holds some lanes of the window, and searches them for each batch.

A shard is a cache of what the matcher stores, and of the batches that follow on `embedded`. It has
no checkpoint and needs no fence, since any shard would give the same answers for the same lanes.
Whatever changes, it starts again from the matcher's checkpoint.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple, NoReturn

import structlog

from newsvec.errors import FellBehindError, StorageError, UnavailableError
from newsvec.models.matching.rows import Rows, Segment
from newsvec.models.matching.shard import Shard, Share
from newsvec.streams.storage import state
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.state.checkpoints import INPUTS, Checkpoint, matched, read_checkpoint
from newsvec.streams.storage.state.matcher import read_hidden, read_segments, segment_firsts
from newsvec.streams.storage.state.model import needs_migration
from newsvec.streams.storage.state.shards import Plan, Searched, read_plan, searched_changes
from newsvec.streams.storage.topics import Position, fingerprint
from newsvec.workers.cluster.batches import Batches
from newsvec.workers.cluster.hits import Answer
from newsvec.workers.cluster.layout import HITS, LANES, LEAD_BATCHES
from newsvec.workers.cluster.messages import Embedded
from newsvec.workers.cluster.payloads import Assembler, UnusableMessageError, fragments
from newsvec.workers.cluster.task import SupersededError
from newsvec.workers.cluster.worker import RETRY_SECONDS, Member
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import utc_now

_IDLE_SECONDS = 0.2
_PAUSE_SECONDS = 0.03

log = structlog.get_logger(__name__)


class _Contents(NamedTuple):
    """All that decides what a shard holds.

    Attributes:
        last: The `fingerprint` of the last message of `embedded` that went into it.
    """

    share: Share
    window_hours: float
    batch: int
    model: str | None
    last: int | None


class ShardWorker(Member):
    """Searches the lanes that it is dealt, for as long as the matcher has a plan.

    It does so on a thread of its own, so that a rebalance can cut a restore or a wait short.

    Args:
        max_lanes: If it is dealt more, it waits for other shards, rather than run out of memory.
    """

    def __init__(
        self, cluster: Cluster, stop: threading.Event, max_lanes: int | None = None
    ) -> None:
        super().__init__(cluster, "shard", LANES, stop)
        self._topics, self._store, self._max_lanes = cluster.topics, cluster.store, max_lanes
        self._dealt: frozenset[int] = frozenset()
        self._held: dict[_Contents, Shard] = {}  # at most one, and none while it changes
        self._thread = threading.Thread(target=self.attempt, args=(self._run,), daemon=True)

    def resume(self, partitions: set[int]) -> Position:
        self._dealt = frozenset(partitions)
        return dict.fromkeys(partitions, 0)

    def take(self, partition: int, offset: int, message: bytes) -> bool:
        """Nothing is sent to its topic, so it ignores what is."""
        return True

    def tick(self) -> bool:
        if not self._thread.ident:
            self._thread.start()
        return True

    def close_task(self) -> None:
        self._dealt = frozenset()
        if self.stop.is_set() and self._thread.ident:
            self._thread.join()

    def _run(self) -> NoReturn:
        while True:
            try:
                self._follow(*self._await_orders())
            except SupersededError:
                continue
            except (UnavailableError, FellBehindError) as error:
                log.warning("waiting", why=str(error))
                self.sleep(RETRY_SECONDS)

    def _orders(self) -> tuple[Plan, Share] | str:
        """Return what it has to do, or else why it can do nothing."""
        plan, dealt = read_plan(self._store), self._dealt
        if needs_migration(self._store):
            return "another model made the state; a learner with this one will migrate it"
        if not plan:
            return "no matcher has started with --sharded"
        lanes = dealt & set(range(plan.lanes))  # the plan may not yet have the newest
        if not lanes:
            return "Kafka has dealt this shard no lane"
        if self._max_lanes and len(lanes) > self._max_lanes:
            return f"too few shards are up: this one was dealt {len(lanes)} lanes, over --max-lanes"
        return plan, Share(lanes, plan.lanes)

    def _await_orders(self) -> tuple[Plan, Share]:
        while isinstance(orders := self._orders(), str):
            self._held.clear()
            log.info("waiting", why=orders)
            self.sleep(_IDLE_SECONDS)
        return orders

    def _verify(self, plan: Plan, share: Share) -> None:
        self.sleep(0)
        if self._orders() != (plan, share):
            raise SupersededError

    def _follow(self, plan: Plan, share: Share) -> None:
        """Answer every batch that the matcher has not committed, until the orders change."""
        checkpoint, progress, shard = self._resume(plan, share)
        batches, assembler = Batches(self._store, progress), Assembler(Embedded)
        self._report(plan, share, checkpoint.next)
        pages = self._topics.read(INPUTS["matcher"], {0: checkpoint.first_needed}, follow=True)
        with closing(pages):
            for values, position, _ in pages:
                self._verify(plan, share)
                for offset, message in enumerate(values, position[0] - len(values)):
                    # Only between messages, as the matcher commits only there.
                    while batches.number >= matched(self._store) + LEAD_BATCHES:
                        self.sleep(_PAUSE_SECONDS)
                        self._verify(plan, share)
                    for parts in _ready(batches, assembler, offset, message):
                        self._held.clear()
                        self._search(plan, share, shard, parts)
                    if offset >= checkpoint.next:
                        reached = batches.number, batches.model, fingerprint(message)
                        self._held = {_Contents(share, plan.window_hours, *reached): shard}
                        self._report(plan, share, offset + 1)

    def _resume(self, plan: Plan, share: Share) -> tuple[Checkpoint, state.Progress, Shard]:
        """Return the matcher's last commit, and the lanes as they were then."""
        began, store = time.monotonic(), self._store
        checkpoint = read_checkpoint(store, "matcher")
        progress, firsts = state.read_progress(store), segment_firsts(store)
        hidden = read_hidden(store)
        self._verify_checkpoint(checkpoint)
        reached = progress.batch, progress.model, checkpoint.last
        contents = _Contents(share, plan.window_hours, *reached)
        if restored := contents not in self._held:
            self._held.clear()
            store.commit(searched_changes(share.lanes, None))
            shard = Shard(plan.window_hours, share)
            shard.restore(self._segments(plan, share, firsts, checkpoint), progress.window)
            shard.hide(hidden)
            self._held[contents] = shard
        seconds = round(time.monotonic() - began, 2)
        log.info(
            "active",
            lanes=sorted(share.lanes), batch=progress.batch, restored=restored, seconds=seconds,
        )  # fmt: skip
        return checkpoint, progress, self._held[contents]

    def _segments(
        self, plan: Plan, share: Share, firsts: list[int], checkpoint: Checkpoint
    ) -> Iterator[Segment]:
        """The matcher may go on meanwhile, with a predecessor's answers, and expire a segment."""
        try:
            for segment in read_segments(self._store, firsts):
                self._verify(plan, share)
                yield segment
        except StorageError:
            self._verify_checkpoint(checkpoint)
            raise

    def _verify_checkpoint(self, checkpoint: Checkpoint) -> None:
        if read_checkpoint(self._store, "matcher") != checkpoint:
            raise SupersededError

    def _search(self, plan: Plan, share: Share, shard: Shard, parts: list[Embedded]) -> None:
        chunk, first = parts[0], shard.end
        with STAGE_SECONDS.labels("shard").time():
            rows = Rows.concatenate([part.rows() for part in parts])
            hits = shard.search(rows) if len(rows) else None
        shard.hide(chunk.forgotten)
        if hits is not None:
            answer = Answer(
                token=plan.token,
                batch=chunk.number,
                first=first,
                model=chunk.model,
                lanes=share.lanes,
                hits=hits,
            )
            self._topics.send(fragments(HITS, answer, compressed=False))

    def _report(self, plan: Plan, share: Share, offset: int) -> None:
        self._store.commit(searched_changes(share.lanes, Searched(plan.token, offset, utc_now())))


def _ready(
    batches: Batches, assembler: Assembler[Embedded], offset: int, message: bytes
) -> Iterator[list[Embedded]]:
    """Yield the batches that a message makes ready. It is for the matcher to reject a bad one."""
    try:
        payload = assembler.add(offset, message)
    except UnusableMessageError:
        return
    if payload:
        yield from batches.add(payload)
