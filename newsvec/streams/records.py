"""The records that are published, one type for each topic.

Subscribers and quick commands import this module, so it loads nothing heavy.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from newsvec.models.article import Article
from newsvec.models.match import Burst, Match, Removal, Story
from newsvec.streams.slot import Event, Origin, Reject

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SCHEMA = 1


class _Mixin(msgspec.StructMeta):
    """Lets a struct be a second base, which msgspec does not allow, by copying its fields."""

    def __new__(
        cls, name: str, bases: tuple[Any, ...], namespace: dict[str, Any], **options: Any
    ) -> "_Mixin":
        for mixin in bases[1:]:
            for field in msgspec.structs.fields(mixin):
                namespace.setdefault("__annotations__", {})[field.name] = field.type
                if not field.required:
                    namespace[field.name] = field.default
        return super().__new__(cls, name, bases[:1], namespace, **options)


class Envelope(msgspec.Struct, metaclass=_Mixin, kw_only=True, gc=False):
    """The fields that every record has.

    Attributes:
        schema: The version of the record's format.
        published_at: When the record was made, by the wall clock.
        backfill: The news was already old then, so alerts can ignore it.
    """

    schema: int = SCHEMA
    published_at: datetime
    backfill: bool


class ArticleRecord(Article, Envelope, kw_only=True):
    """An article, with its entities, themes and event ids."""


class EventRecord(Event, Envelope, kw_only=True):
    """A GDELT event, or further mentions of one.

    A record that only reports mentions has an empty `action`.

    Attributes:
        mentions: Ids of articles that were published before they were known to mention the event.
    """

    time: datetime
    revision: int
    mentions: tuple[str, ...] = ()


class VectorRecord(Envelope, kw_only=True):
    """An article's vector.

    Attributes:
        model: `SPACE-VERSION`. Vectors can be compared when their space is the same.
        vector: `dim` little-endian numbers of type `dtype`, in base64, of unit length.
        parts: The range of dimensions, end excluded, that each route fills.
        revision: That of the article.
    """

    id: str
    url: str
    time: datetime
    model: str
    dim: int
    dtype: str
    parts: dict[str, tuple[int, int]]
    vector: bytes
    revision: int = 0

    @property
    def array(self) -> "NDArray[np.float32]":
        """The vector, decoded."""
        import numpy as np

        return np.frombuffer(self.vector, np.dtype(self.dtype).newbyteorder("<")).astype(np.float32)


class MatchesRecord(Envelope, kw_only=True):
    """An article's story and its matches, best first. Every article has one, even with no match.

    Attributes:
        story: The story's id when the article arrived. A later merge, and its undoing, are
            announced on `stories`.
        reprint: The article repeats one that came before it.
        revision: That of the article. An update stays in its story, and counts once there.
        joined: Its best match within its story, whatever the threshold: why it is there.
    """

    id: str
    url: str
    title: str
    source: str
    time: datetime
    story: str
    reprint: bool
    matches: list[Match]
    joined: Match | None = None
    revision: int = 0


class StoryRecord(Story, Envelope, kw_only=True):
    """A story as it stands after a change. The highest `revision` is the current one."""

    revision: int


class BurstRecord(Burst, Envelope, kw_only=True):
    """A burst, in each slot that begins or prolongs it. The highest `revision` is current."""

    revision: int


class AlertRecord(Envelope, kw_only=True):
    """A story that a watch asks for: once as `new`, and as `growing` when its sources jump.

    Attributes:
        watch: The watch's name.
        story: The story's id at the time. So are `saga` and `sources` of that time.
        url: The story's first article that is about the watch's subject.
        time: The slot that raised the alert.
    """

    id: str
    watch: str
    story: str
    saga: str | None
    reason: Literal["new", "growing"]
    headline: str
    url: str
    sources: int
    time: datetime
    revision: int


class SlotRecord(Envelope, kw_only=True):
    """The last record of a slot. A slot that is filled late gets a higher `revision`.

    Attributes:
        id: `FEED/STAMP`.
        counts: The records that this revision added to each topic.
        offsets: For each of those topics and each partition, the offset after the last of them.
        model: The model that embedded the slot's articles.
    """

    id: str
    revision: int
    feed: Origin
    slot: datetime
    status: Literal["complete", "missing"]
    counts: dict[str, int]
    offsets: dict[str, dict[int, int]]
    model: str


class RejectRecord(Reject, Envelope, kw_only=True):
    """A row or a message that could not be used, and why."""

    id: str


class RemovalRecord(Removal, Envelope, kw_only=True):
    """An article that was forgotten. A subscriber should delete all that it holds of it."""

    revision: int


Record = (
    ArticleRecord
    | EventRecord
    | VectorRecord
    | MatchesRecord
    | StoryRecord
    | BurstRecord
    | AlertRecord
    | SlotRecord
    | RejectRecord
    | RemovalRecord
)

Records = dict[str, Sequence[Record]]
"""Records to publish, by topic."""

TOPICS: dict[str, type[Record]] = {
    "articles": ArticleRecord,
    "events": EventRecord,
    "vectors": VectorRecord,
    "matches": MatchesRecord,
    "stories": StoryRecord,
    "bursts": BurstRecord,
    "alerts": AlertRecord,
    "slots": SlotRecord,
    "rejects": RejectRecord,
    "removals": RemovalRecord,
}


class RecordKey(msgspec.Struct, gc=False):
    """The fields that identify one revision of an article or a story, on any of its topics."""

    id: str
    revision: int = 0


key_of = msgspec.json.Decoder(RecordKey).decode
"""Decode only the `RecordKey` of a record's JSON."""


def space_of(model: str) -> str:
    """Return the first part of a `model`. Vectors can be compared when theirs are the same."""
    return model.partition("-")[0]
