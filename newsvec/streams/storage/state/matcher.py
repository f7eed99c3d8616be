"""The matcher's stored state: the window, as one segment a batch, and the burst detector."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np

from newsvec.models.bursts.detector import BurstDetector, DetectorState
from newsvec.models.matching.rows import Segment
from newsvec.models.matching.stories import Headline, StoryState
from newsvec.streams.storage import state
from newsvec.streams.storage.store import (
    FORMAT,
    Changes,
    Store,
    decode,
    format_of,
    load,
    pack,
    require,
    require_bytes,
)

# A format-1 story is an array of these.
_STORY_FIELDS_1 = (
    "id", "first_seen", "last_seen", "articles", "reprints", "headline", "support", "sources",
    "entities", "places", "countries", "languages", "tone_sum", "tones", "ties", "merged_into",
)  # fmt: skip
_USUAL_CENTRALITY = 0.75


class BareRows(msgspec.Struct):
    """The columns of `Rows` that every format has, and that do not depend on the model."""

    ids: np.ndarray
    links: np.ndarray
    link_sizes: np.ndarray
    slots: np.ndarray
    reprint: np.ndarray
    stories: np.ndarray


class BareSegment(msgspec.Struct):
    """A `Segment` of any format, without the columns that depend on the model."""

    first: int
    rows: BareRows
    stories: dict[int, bytes]
    format: int = FORMAT

    def decode_stories(self, publisher: Callable[[str], str]) -> dict[int, StoryState]:
        """Return its stories in today's layout.

        Format 1 listed a story's sources by name, and `publisher` says whose each of those is.
        """
        if self.format == 1:
            return {id: _story_of_format_1(each, publisher) for id, each in self.stories.items()}
        decoder = msgspec.msgpack.Decoder(StoryState)
        return {id: decoder.decode(encoded) for id, encoded in self.stories.items()}


def segment_key(first: int) -> str:
    """Return the key of the window's segment whose first article has this number."""
    return f"{state.WINDOW}{first:015}"


def segment_firsts(store: Store) -> list[int]:
    """Return the number of the first article of each stored segment, in order."""
    return [int(key.removeprefix(state.WINDOW)) for key in store.keys(state.WINDOW)]


def read_segments(store: Store, firsts: list[int]) -> Iterator[Segment]:
    """Read segments, one at a time."""
    for first in firsts:
        segment = require(store, segment_key(first), Segment)
        segment.rows.dense = segment.rows.dense[:, :2]  # some hold the hashed names too
        yield segment


def read_bare_segment(store: Store, first: int) -> BareSegment:
    """Read a segment, whichever format or model it was written with."""
    key = segment_key(first)
    data = require_bytes(store, key)
    segment = decode(key, data, BareSegment)
    segment.format = format_of(data)
    return segment


def _story_of_format_1(encoded: bytes, publisher: Callable[[str], str]) -> StoryState:
    fields: dict[str, Any] = dict(
        zip(_STORY_FIELDS_1, msgspec.msgpack.decode(encoded), strict=True)
    )
    headline, support, _ = map(fields.pop, ("headline", "support", "ties"))
    fields["sources"] = dict.fromkeys(map(publisher, fields["sources"]), 1)
    story = StoryState(**fields)
    if headline:
        # The headline's language was not kept, but an English one had a support of at least 1.
        counts = story.languages
        language = max(
            counts, key=lambda code: ((code == "eng") == (support >= 1), counts[code]), default=""
        )
        story.headlines[language] = Headline(headline, _USUAL_CENTRALITY, story.originals)
    return story


def read_hidden(store: Store) -> list[str]:
    """Return the ids that the matcher has forgotten. Ingest's own list may be ahead, or behind."""
    return load(store, state.HIDDEN, list[str]) or []


def read_detector(store: Store) -> BurstDetector:
    """Return the detector as it was last saved, or a new one."""
    return BurstDetector(load(store, state.BURSTS, DetectorState) or DetectorState())


def detector_removal(store: Store) -> Changes:
    """Return changes that delete the detector's state."""
    return dict.fromkeys([state.BURSTS, *store.keys(state.COVERAGE)])


def detector_changes(detector: BurstDetector) -> Changes:
    """Return changes that save the detector."""
    return {state.BURSTS: pack(detector.state)}
