"""A burst: names and themes whose coverage rose together."""

from datetime import datetime

import msgspec


class Burst(msgspec.Struct, kw_only=True, gc=False):
    """One event, as told by the names and themes that burst with it.

    Attributes:
        headline: Of the article that had most of them, at the peak.
        names: People, organisations and places, the most surprising first. So are `themes`.
        stories: Its main stories, by their ids when their articles arrived.
        sources: The sites that ran an article of their own on it, in the hour up to the peak.
        expected: How many would have had its most surprising name or theme, by its history.
        surprise: Minus log10 of a bound on the chance of so much coverage, at the peak.
        first_seen: The slot in which it was found.
        last_seen: The latest slot in which it was still improbable.
    """

    id: str
    headline: str
    names: tuple[str, ...]
    themes: tuple[str, ...]
    stories: tuple[str, ...]
    sources: int
    expected: float
    surprise: float
    first_seen: datetime
    last_seen: datetime
