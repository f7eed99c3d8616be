"""Puts each watch's daily digest in the outbox, once."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from newsvec.alerts.messages import digest_message
from newsvec.alerts.watches import Watch
from newsvec.models.article import stable_id
from newsvec.streams.storage.state.alerts import DIGESTS, OUTBOX, Interest, read_followed
from newsvec.streams.storage.store import Changes, Store, load, pack

_LOOK_SECONDS = 5


class Digests:
    """A digest lists the stories that a watch has found since its last, alerted for or not.

    It stores, for each watch, when its last digest was made, and the latest story that it had.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last = load(store, DIGESTS, dict[str, tuple[datetime, datetime | None]]) or {}
        self._looked_at: datetime | None = None

    def queue(self, watches: Iterable[Watch], now: datetime) -> None:
        """Queue the digests that are due or were missed, unless they would be empty."""
        if self._looked_at and abs((now - self._looked_at).total_seconds()) < _LOOK_SECONDS:
            return
        self._looked_at, last, due = now, dict(self._last), []
        for watch in watches:
            if (time := watch.last_digest_time(now)) and time > last.setdefault(
                watch.name, (now, None)
            )[0]:
                due.append((watch, time))
        changes: Changes = {}
        found = self._stories() if due else {}
        for watch, time in due:
            covered = last[watch.name][1]
            new = [
                each[1:] for each in found.get(watch.name, ()) if not covered or each[0] > covered
            ]
            if new:
                covered = max(at for at, _, _ in found[watch.name])
                message = digest_message(watch.name, new, time.astimezone(watch.zone).date(), now)
                changes[f"{OUTBOX}{now:%Y%m%d%H%M%S%f}-{stable_id(watch.name)}"] = pack(message)
            last[watch.name] = now, covered
        if last != self._last:
            self._store.commit(changes | {DIGESTS: pack(last)})
            self._last = last

    def _stories(self) -> dict[str, list[tuple[datetime, int, Interest]]]:
        latest = {id: each for _, some in read_followed(self._store) for id, each in some.items()}
        found = defaultdict(list)
        for story in (story for story in latest.values() if not story.merged_into):
            for watch, interest in story.interests.items():
                if interest.due_at and interest.url:
                    found[watch].append((interest.due_at, story.sources, interest))
        return found
