"""The one order in which the matcher and every shard take the chunks of `embedded`."""

from collections import defaultdict
from collections.abc import Iterator

from newsvec.errors import StorageError
from newsvec.streams.records import space_of
from newsvec.streams.storage.state import Progress
from newsvec.streams.storage.state.model import is_usable, learned_space
from newsvec.streams.storage.store import Store
from newsvec.workers.cluster.messages import Embedded
from newsvec.workers.cluster.payloads import Payload


class Batches:
    """Takes chunks in any order and any number of times, and gives whole batches in order, once.

    Attributes:
        number: The last batch that it gave, or that was matched before it began.
        model: The name of the version that embedded that one.
    """

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store = store
        self.number, self.model = progress.batch, progress.model
        self._buffered: dict[int, dict[int, Payload[Embedded]]] = defaultdict(dict)

    def add(self, payload: Payload[Embedded]) -> Iterator[list[Embedded]]:
        """Yield the batches that a chunk makes ready, each as its parts in order.

        Raises:
            StorageError: One is of another vector space than those before it.
        """
        chunk, learning_in = payload.value, learned_space(self._store)
        for held in self._buffered.values():
            for index in [n for n, each in held.items() if not self._wants(each, learning_in)]:
                del held[index]
        if chunk.number > self.number and self._wants(payload, learning_in):
            self._buffered[chunk.number].setdefault(chunk.index, payload)
        while parts := self._next_parts():
            models = [self.model, *(part.model for part in parts)]
            if len({space_of(model) for model in models if model}) > 1:
                raise StorageError(
                    "The learner has begun a new vector space, which cannot be matched with the "
                    "old. Restore Redis and the --period of before, or use another --prefix."
                )
            self.number, self.model = parts[0].number, parts[0].model
            del self._buffered[self.number]
            yield parts

    def offsets(self) -> list[int]:
        """Return the offsets of the chunks that wait for others."""
        return [payload.offset for parts in self._buffered.values() for payload in parts.values()]

    def _wants(self, payload: Payload[Embedded], learning_in: str | None) -> bool:
        """Reject a chunk that was embedded before a migration. It will be sent again."""
        space = space_of(payload.value.model)
        if learning_in and space_of(self.model or learning_in) == learning_in:
            return space == learning_in
        return is_usable(space)

    def _next_parts(self) -> list[Embedded]:
        held = self._buffered.get(self.number + 1, {})
        parts = [held[index].value for index in sorted(held)]
        return parts if parts and len(parts) == parts[0].count else []
