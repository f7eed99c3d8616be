"""The stories of the window's articles, by id."""

from collections import OrderedDict
from typing import TYPE_CHECKING

import msgspec

from newsvec.models.match import Forgetting, Story
from newsvec.models.matching.stories import Member, StoryState

if TYPE_CHECKING:
    Brief = StoryState
else:
    _BRIEF = ("id", "merged_into", "saga", "saga_names", "centroid")
    Brief = msgspec.defstruct(
        "Brief",
        [
            (each.name, each.type if each.name in _BRIEF else msgspec.Raw, b"")
            for each in msgspec.structs.fields(StoryState)
        ],
        array_like=True,
        gc=False,
    )
"""A `StoryState` of which only what sagas ask about is decoded, in a quarter of the time."""

_LARGE = 4  # originals
_MOST_DECODED = 2048

_decode = msgspec.msgpack.Decoder(StoryState).decode
_decode_brief = msgspec.msgpack.Decoder(Brief).decode
_encode = msgspec.msgpack.Encoder().encode


class StoryBook:
    """Holds stories, and notes which a batch changes.

    Most are never touched again, so they are kept encoded; the large ones that were used last stay
    decoded too. Each version of a story is kept with the block of the window that was open when
    it changed, and leaves with it.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, dict[int, bytes]] = {}
        self._latest: dict[int, bytes] = {}
        self._in_use: dict[int, StoryState] = {}
        self._decoded: OrderedDict[int, StoryState] = OrderedDict()
        self._briefs: dict[int, Brief] = {}
        self._changed: dict[int, StoryState] = {}

    def find(self, story: int) -> StoryState | None:
        """Return the story that `story` is now part of, unless it has left the window."""
        state = self._state(story)
        return state if state is None or state.merged_into is None else self.find(state.merged_into)

    def glance(self, story: int) -> Brief | None:
        """Return what `find` would, but in brief, and only to be read."""
        brief = self._in_use.get(story) or self._decoded.get(story) or self._briefs.get(story)
        if brief is None:
            if (encoded := self._latest.get(story)) is None:
                return None
            brief = self._briefs[story] = _decode_brief(encoded)
        return brief if brief.merged_into is None else self.glance(brief.merged_into)

    def _state(self, story: int) -> StoryState | None:
        state = self._in_use.get(story)
        if state is None and (encoded := self._latest.get(story)):
            kept = self._decoded.pop(story, None)
            state = self._in_use[story] = kept or _decode(encoded)
        return state

    def __contains__(self, story: int) -> bool:
        """Say whether a story, merged or not, is kept under this id."""
        return story in self._latest

    def current_ids(self, stories: list[int]) -> list[int]:
        """Return the ids that stories have after their merges."""
        return [brief.id if (brief := self.glance(story)) else story for story in stories]

    def join(self, story: StoryState | None, member: Member) -> StoryState:
        """Add an article to a story, or to a new one that takes the article's id."""
        if story is None:
            time = member.article.time.timestamp()
            story = StoryState(int(member.article.id, 16), time, time)
            self._in_use[story.id] = story
        story.add(member)
        self._changed[story.id] = story
        return story

    def announce(self, story: int) -> StoryState:
        """Have a story that `find` knows published again as it is, and return it."""
        state = self.find(story)
        assert state
        self._changed[state.id] = state
        return state

    def merge(self, one: StoryState, other: StoryState) -> StoryState:
        """Make two stories one. The larger keeps its id, and is returned."""
        kept, gone = (one, other) if one.articles >= other.articles else (other, one)
        kept.absorb(gone)
        self._changed |= {gone.id: gone, kept.id: kept}
        return kept

    def remove(self, story: int, forgetting: Forgetting, reprint: bool) -> None:
        """Take an article out of the story that it joined, and those that that is part of."""
        if state := self._state(story):
            state.remove(forgetting, reprint)
            self._changed[state.id] = state
            if state.merged_into is not None:
                self.remove(state.merged_into, forgetting, reprint)

    def undo_merges(self, story: StoryState) -> None:
        """Give back their articles to the stories that a changed one has drifted from."""
        for merged in [id for id, merge in story.merges.items() if merge]:
            if (part := self._state(merged)) and story.has_drifted_from(part):
                story.release(part)
                self._changed[part.id] = part

    def commit(self, block: int) -> tuple[list[Story], dict[int, bytes]]:
        """Keep the stories that changed. Return them as they are published, and encoded."""
        changed, self._changed = self._changed, {}
        encoded = {id: _encode(story) for id, story in changed.items()}
        large = {id: story for id, story in self._in_use.items() if story.originals >= _LARGE}
        self.keep(block, encoded)
        self._decoded |= large
        while len(self._decoded) > _MOST_DECODED:
            self._decoded.popitem(last=False)
        return [story.summary() for story in changed.values()], encoded

    def keep(self, block: int, stories: dict[int, bytes]) -> None:
        """Keep encoded stories with a block, which must be the newest."""
        self._blocks.setdefault(block, {}).update(stories)
        self._latest.update(stories)
        for story in stories.keys() & self._decoded.keys():
            del self._decoded[story]
        self._in_use.clear()
        self._briefs.clear()

    def drop(self, block: int) -> None:
        """Forget the versions that were kept with a block. An older block's then stand again."""
        dropped = self._blocks.pop(block)
        self._in_use.clear()
        self._briefs.clear()
        gone = [story for story, encoded in dropped.items() if self._latest[story] is encoded]
        for story in gone:
            del self._latest[story]
            self._decoded.pop(story, None)
        for older in (kept for number, kept in self._blocks.items() if number < block):
            self._latest.update({story: older[story] for story in older.keys() & gone})
