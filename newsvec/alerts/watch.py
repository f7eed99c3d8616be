"""A watch, as the other modules use it once its file is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta, tzinfo

from newsvec.models.article import stable_id
from newsvec.query.catalog.tokens import Facet


@dataclass(frozen=True)
class Receiver:
    """An Apprise address. It is a secret, so only `label` is shown, and only `id` is stored."""

    address: str = field(repr=False)
    label: str = field(compare=False)

    @property
    def id(self) -> str:
        return stable_id(self.address)


@dataclass(frozen=True, kw_only=True)
class Watch:
    """What somebody wants to hear of, and how.

    Attributes:
        names: The names and aliases, of which a story must be about one. If there are none, it
            must be about one of the themes of `include`, or else one of its countries.
        exclude: An article with one of these phrases counts for nothing.
        include: For each facet, values of which one of the articles that count must have one.
        not_include: An article with one of these values counts for nothing.
        instant: Each alert is sent as it is made.
        digest: The time of day, in `zone`, at which the day's stories are sent.
        zone: None is this machine's.
    """

    name: str
    names: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    include: Mapping[Facet, tuple[str, ...]] = field(default_factory=dict)
    not_include: Mapping[Facet, tuple[str, ...]] = field(default_factory=dict)
    min_sources: int = 2
    receivers: tuple[Receiver, ...] = ()
    instant: bool = True
    digest: time | None = None
    zone: tzinfo | None = None

    def last_digest_time(self, now: datetime) -> datetime | None:
        """Return the latest time up to `now` at which a digest was due, in UTC."""
        if self.digest is None:
            return None
        today = now.astimezone(self.zone).date()
        days = (today - timedelta(days=back) for back in range(3))
        times = (datetime.combine(day, self.digest, self.zone).astimezone(UTC) for day in days)
        return next(due for due in times if due <= now)
