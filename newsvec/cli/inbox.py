"""Hands slots to a newsvec that is already running, through the inbox of its folder or cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from newsvec.errors import StorageError
from newsvec.streams.slot import Slot
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder.inbox import Inbox, is_drained

# Few enough that an article that is posted meanwhile does not wait long behind them.
_ARTICLES_AHEAD = 4_000
_SLOTS_AHEAD = 50


@contextmanager
def submitting(connection: Connection) -> Iterator[Callable[[Sequence[Slot]], object]]:
    """Give a server the function that makes posted slots durable."""
    if (folder := connection.path) is None:
        from newsvec.streams.storage.cluster import Cluster
        from newsvec.workers.cluster.roles.ingest import send_to_inbox

        assert isinstance(connection, Cluster)
        yield lambda slots: send_to_inbox(connection.topics, *slots)
        return
    with ExitStack() as stack:
        inbox = cache(lambda: stack.enter_context(closing(Inbox(folder))))

        def submit(slots: Sequence[Slot]) -> None:
            if not is_drained(folder):
                raise StorageError("Nothing is publishing to this folder. Start `newsvec run`.")
            inbox().put(slots)

        yield submit


def send_to_writer(folder: Path, slots: Iterable[Slot]) -> tuple[int, int]:
    """Have a folder's running writer publish slots. Return their articles and rejects, counted."""
    articles = rejects = 0
    ahead: deque[tuple[int, int]] = deque()  # each slot's number, and the articles before it
    with closing(Inbox(folder)) as inbox:
        for slot in slots:
            while ahead and (articles - ahead[0][1] > _ARTICLES_AHEAD or len(ahead) > _SLOTS_AHEAD):
                inbox.wait_for(ahead.popleft()[0])
            ahead.append((inbox.put([slot]), articles))
            articles, rejects = articles + len(slot.articles), rejects + len(slot.rejects)
        if ahead:
            inbox.wait_for(ahead[-1][0])
    return articles, rejects
