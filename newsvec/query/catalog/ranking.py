"""The keys that stories are sorted by. None depends on the present time, so all can be indexed."""

import math
from typing import Literal, NamedTuple

from newsvec.streams.records import StoryRecord
from newsvec.streams.slot import SLOT_LENGTH

Sort = Literal["rising", "largest", "newest"]

_HALF_LIFE_SECONDS = 3600


class Rank(NamedTuple):
    """A story's standing after one of its revisions.

    Attributes:
        weight: Its coverage so far. Each independent source after the first counts 1.
        heat: log2 of the sum of its gains in weight, each doubled for every half-life after 1970.
            That orders stories as decayed sums would, at any time (forward decay, Cormode et al.
            2009), so an old replay ranks as it did on its day.
    """

    weight: float
    heat: float
    rising: float
    largest: float
    newest: float


def rank(story: StoryRecord, before: Rank | None) -> Rank:
    """Rank a story, given its rank at its previous revision."""
    weight = 0.1 + max(story.sources - 1, 0) + 0.1 * math.log1p(story.reprints)
    # A wrong date in the future must not hold the top of the list until that day comes.
    seen = min(story.last_seen, story.published_at + SLOT_LENGTH).timestamp()
    now = seen / _HALF_LIFE_SECONDS
    if before is None:
        heat = now + math.log2(weight)
    elif weight > before.weight:
        low, high = sorted((before.heat, now + math.log2(weight - before.weight)))
        heat = high + math.log2(1 + 2 ** (low - high))
    else:  # What an undone merge takes away takes its share of the heat.
        heat = before.heat + math.log2(weight / before.weight)
    size = story.sources + story.articles / (story.articles + 1)
    return Rank(
        weight=weight,
        heat=heat,
        rising=heat - 0.5 * math.log2(max(weight, 1)),  # The same gain is more to a small story.
        largest=size,
        newest=min(story.first_seen.timestamp(), seen) + size / (size + 1),
    )
