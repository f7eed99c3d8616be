"""The stories that watches have an interest in, through merges and restarts."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from newsvec.models.features.urls import page_key
from newsvec.models.match import Removal, Story, after_merges
from newsvec.streams.storage.state.alerts import FOLLOWED, Followed, Interest, read_followed
from newsvec.streams.storage.store import Changes, Store, pack

_KEPT_FOR_DIGEST = timedelta(days=3)


class FollowedStories:
    """Followed stories by id. Each commit stores those that changed, as one segment.

    Args:
        is_known: Says whether the matcher still holds a story.
    """

    def __init__(self, store: Store, is_known: Callable[[int], bool]) -> None:
        self._is_known = is_known
        self.stories: dict[str, Followed] = {}
        self._segment_of: dict[str, str] = {}
        self._current: Counter[str] = Counter()  # how many stories' last versions a segment has
        self._changed: dict[str, Followed] = {}
        for key, stories in read_followed(store):
            self.stories |= stories
            self._file(key, stories)

    def edit(self, story: str) -> Followed:
        """Return a story to be changed, and follow it if it is new."""
        if story not in self.stories:
            self.stories[story] = Followed()
        self._changed[story] = self.stories[story]
        return self.stories[story]

    def note_merges(self, changed: list[Story]) -> None:
        """Take in the merges among the stories that a batch changed, and those that it undid."""
        merges = {story.id: story.merged_into for story in changed if story.merged_into}
        for story in changed:
            known = self.stories.get(story.id)
            if known and known.merged_into and known.merged_into != story.merged_into:
                self._release(self.edit(story.id), self.edit(known.merged_into))
        for id, target in merges.items():
            known = self.stories.get(id)
            whole = after_merges(id, merges)
            if (known.merged_into != target) if known else (whole in self.stories):
                _absorb(self.edit(whole), self.edit(id))
                self.edit(id).merged_into = target

    @staticmethod
    def _release(part: Followed, whole: Followed) -> None:
        """Undo a merge. The part has been told of, if the whole has."""
        part.merged_into = None
        for watch, theirs in whole.interests.items():
            ours = part.interests.setdefault(watch, Interest(theirs.headline, theirs.url))
            ours.alerted = max(ours.alerted, theirs.alerted)
            theirs.publishers = [each for each in theirs.publishers if each not in ours.publishers]

    def forget(self, removals: Sequence[Removal]) -> None:
        """Drop the headlines and links of removed articles. A story's next article gives others."""
        pages = {removal.page for removal in removals}
        for id, story in self.stories.items():
            for interest in story.interests.values():
                if interest.url and page_key(interest.url) in pages:
                    self.edit(id)
                    interest.headline = interest.url = ""

    def expire(self, now: datetime) -> None:
        """Drop the stories that the matcher no longer holds, once no digest needs them."""
        for id, story in list(self.stories.items()):
            times = (each.due_at for each in story.interests.values() if each.due_at)
            if not self._is_known(int(id, 16)) and all(now - at > _KEPT_FOR_DIGEST for at in times):
                del self.stories[id]
                self._changed.pop(id, None)
                if id in self._segment_of:
                    self._current[self._segment_of.pop(id)] -= 1

    def changes(self, batch: int) -> Changes:
        """Return a segment of what changed since the last call, and delete those outdated."""
        changes: Changes = {}
        if self._changed:
            key = f"{FOLLOWED}{batch:012}"
            changes[key] = pack(self._changed)
            self._file(key, self._changed)
            self._changed = {}
        changes |= dict.fromkeys(key for key, count in self._current.items() if not count)
        self._current = +self._current
        return changes

    def _file(self, key: str, stories: dict[str, Followed]) -> None:
        self._current.subtract(self._segment_of[id] for id in stories if id in self._segment_of)
        self._current[key] = len(stories)
        self._segment_of |= dict.fromkeys(stories, key)


def _absorb(whole: Followed, part: Followed) -> None:
    """Add up what was told of two stories, so that their merge is neither new nor a jump."""
    for watch, theirs in part.interests.items():
        ours = whole.interests.setdefault(watch, Interest(theirs.headline, theirs.url))
        ours.publishers = list(dict.fromkeys(ours.publishers + theirs.publishers))
        ours.facets = list(dict.fromkeys(ours.facets + theirs.facets))
        if ours.alerted or theirs.alerted:
            ours.alerted = max(ours.alerted, whole.sources) + max(theirs.alerted, part.sources)
        ours.alert_times = sorted({*ours.alert_times, *theirs.alert_times})
        ours.due_at = min(filter(None, (ours.due_at, theirs.due_at)), default=None)
