"""The stories of the window's articles, by id."""

from array import array
from collections import OrderedDict
from itertools import accumulate, count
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
_MOST_DECODED = 1024
_BLOCK_SPAN = 1 << 32

_decode = msgspec.msgpack.Decoder(StoryState).decode
_decode_brief = msgspec.msgpack.Decoder(Brief).decode
_encode = msgspec.msgpack.Encoder().encode


class _Packed:
    """A full block's encoded stories in one buffer. Apart, they would fragment the heap."""

    def __init__(self, stories: dict[int, bytes]) -> None:
        self.ids, self._data = array("Q", stories), memoryview(b"".join(stories.values()))
        self._starts = array("q", accumulate(map(len, stories.values()), initial=0))

    def __getitem__(self, position: int) -> memoryview:
        return self._data[self._starts[position] : self._starts[position + 1]]


class StoryBook:
    """Holds stories, and notes which a batch changes.

    Most are never touched again, so they are kept encoded; the large ones that were used last stay
    decoded too. Each version of a story is kept with the block of the window that was open when
    it changed, and leaves with it.
    """

    def __init__(self) -> None:
        self._newest_block, self._newest = 0, dict[int, bytes]()
        self._older: dict[int, _Packed] = {}
        self._addresses: dict[int, int] = {}  # of the last in `_older`: block * span + position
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
            if (encoded := self._encoded(story)) is None:
                return None
            brief = self._briefs[story] = _decode_brief(encoded)
        return brief if brief.merged_into is None else self.glance(brief.merged_into)

    def _state(self, story: int) -> StoryState | None:
        state = self._in_use.get(story)
        if state is None and (encoded := self._encoded(story)):
            kept = self._decoded.pop(story, None)
            state = self._in_use[story] = kept or _decode(encoded)
        return state

    def _encoded(self, story: int) -> bytes | memoryview | None:
        if story in self._newest or (address := self._addresses.get(story)) is None:
            return self._newest.get(story)
        return self._older[address // _BLOCK_SPAN][address % _BLOCK_SPAN]

    def __contains__(self, story: int) -> bool:
        """Say whether a story, merged or not, is kept under this id."""
        return story in self._newest or story in self._addresses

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
        if block != self._newest_block:
            self._older[self._newest_block] = _Packed(self._newest)
            self._addresses.update(zip(self._newest, count(self._newest_block * _BLOCK_SPAN)))
            self._newest_block, self._newest = block, {}
        self._newest.update(stories)
        for story in stories.keys() & self._decoded.keys():
            del self._decoded[story]
        self._in_use.clear()
        self._briefs.clear()

    def drop(self, block: int) -> None:
        """Forget the versions of a block other than the newest. An older one's then stand again."""
        dropped = self._older.pop(block)
        self._in_use.clear()
        self._briefs.clear()
        gone = {story for story in dropped.ids if self._addresses[story] // _BLOCK_SPAN == block}
        for story in gone:
            del self._addresses[story]
            self._decoded.pop(story, None)
        for number, older in self._older.items():
            if number < block:
                addresses = zip(older.ids, count(number * _BLOCK_SPAN))
                self._addresses.update(each for each in addresses if each[0] in gone)
