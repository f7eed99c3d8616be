"""The topic `hits`: what a shard answers for a batch, and how the matcher gathers the answers.

No position in it is stored. A matcher that starts announces a new plan, reads from the topic's
end, and takes only answers to that plan. So answers that are lost cost a restart, and no more.
"""

import secrets
import time
from collections import defaultdict
from typing import NoReturn

import msgspec
import structlog

from newsvec.errors import FellBehindError, LostRecordsError
from newsvec.models.matching.hits import Hits
from newsvec.streams.storage.cluster.brokers import unless_refused
from newsvec.streams.storage.state.shards import PLAN, Plan, read_plan
from newsvec.streams.storage.store import pack
from newsvec.workers.cluster.layout import HITS, LANES
from newsvec.workers.cluster.payloads import Assembler, UnusableMessageError
from newsvec.workers.cluster.task import SupersededError, Task

_PATIENCE_SECONDS = 10
_COUNT_LANES_SECONDS = 10

log = structlog.get_logger(__name__)


class Answer(msgspec.Struct, kw_only=True):
    """What one shard found for one batch.

    Attributes:
        token: That of the plan which the shard follows.
        first: With `model`, what it took the batch to be: the number of its first article.
    """

    token: str
    batch: int
    first: int
    model: str
    lanes: frozenset[int]
    hits: Hits


class Answers:
    """Announces a plan to the shards, as the matcher, and gathers what they find.

    Every method raises `SupersededError` if only a new plan will do.
    """

    def __init__(self, task: Task, window_hours: float) -> None:
        self._task, topics = task, task.topics
        self._position = topics.end(HITS)
        self._pages = topics.read(HITS, self._position, follow=True)
        self._assembler = Assembler(Answer)
        self._by_batch: dict[int, list[Answer]] = defaultdict(list)
        self._plan = Plan(secrets.token_hex(8), len(topics.end(LANES)), window_hours)
        self._count_due = time.monotonic() + _COUNT_LANES_SECONDS
        task.commit({PLAN: pack(self._plan)})

    def gather(self, batch: int, first: int, model: str) -> list[Hits]:
        """Wait until every lane has been searched for the next batch, and return what was found."""
        lacking, hits = set(range(self._plan.lanes)), []
        patient_until = time.monotonic() + _PATIENCE_SECONDS
        while True:
            for answer in self._by_batch.pop(batch, ()):
                if (answer.first, answer.model) != (first, model):
                    _start_again("a shard's window differs from the matcher's")
                if answer.lanes & lacking:
                    lacking -= answer.lanes
                    hits.append(answer.hits)
            if not lacking:
                return hits
            if not self._read(batch):
                if time.monotonic() > patient_until:
                    log.warning("waiting", why=f"no shard has searched these lanes: {lacking}")
                self._task.wait()
                self.verify()

    def _read(self, oldest: int) -> bool:
        """File the answers that have come for a batch or later ones. Say if there was a message."""
        try:
            values, self._position, _ = next(self._pages)
        except (FellBehindError, LostRecordsError):
            _start_again("Kafka has lost hits")
        for offset, message in enumerate(values, self._position[0] - len(values)):
            try:
                payload = self._assembler.add(offset, message)
            except UnusableMessageError as error:
                log.warning("skipped a message", topic=HITS, offset=offset, why=str(error))
                continue
            answer = payload.value if payload else None
            if answer and answer.token == self._plan.token and answer.batch >= oldest:
                self._by_batch[answer.batch].append(answer)
        return bool(values)

    def verify(self) -> None:
        """Check that the plan is still the one in force, and that it has all the lanes."""
        if read_plan(self._task.store) != self._plan:
            raise SupersededError
        if time.monotonic() > self._count_due:
            self._count_due = time.monotonic() + _COUNT_LANES_SECONDS
            if len(self._task.topics.end(LANES)) != self._plan.lanes:
                _start_again("the number of lanes has changed")

    def trim(self) -> None:
        """Remove from Kafka what has been read, since no matcher would read it again."""
        with unless_refused("remove the hits that are matched"):
            self._task.topics.admin.remove_before(HITS, self._position)

    def close(self) -> None:
        self._pages.close()


def _start_again(why: str) -> NoReturn:
    log.warning("starting again with the shards", why=why)
    raise SupersededError
