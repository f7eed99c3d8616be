"""Watches, and which of them an article counts for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import lru_cache

from newsvec.alerts.names import NameIndex
from newsvec.models.article import Article, short_name, stable_id
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import theme_name
from newsvec.query.catalog.tokens import Facet, tag, theme_name_tag

_MAIN_COUNTRIES = 2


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


class Subjects:
    """A set of watches, indexed by what they are about.

    An article is about a name if its headline has it. GDELT's lists of names hold every mention,
    so they count only where there is no headline.
    """

    def __init__(self, watches: Sequence[Watch]) -> None:
        self.watches = {watch.name: watch for watch in watches}
        self._names = NameIndex((name, each.name) for each in watches for name in each.names)
        self._exclusions = NameIndex(
            (phrase.lower(), each.name) for each in watches for phrase in each.exclude
        )
        self._unnamed: dict[str, list[str]] = defaultdict(list)
        for watch in (watch for watch in watches if not watch.names):
            facet: Facet = "theme" if "theme" in watch.include else "country"
            for token in _wanted(facet, watch.include[facet]):
                self._unnamed[token].append(watch.name)

    def named_in(self, headline: str, language: str = "") -> set[str]:
        """Return the watches of which a headline has a name."""
        return set(self._names.find(headline, declined=language not in ("", "eng")))

    def of(self, article: Article, headline: str) -> list[Watch]:
        """Return the watches that an article counts for."""
        subject = headline or " and ".join(article.persons[:1] + article.organizations[:1])
        found = self.named_in(subject, article.language)
        if self._unnamed:
            tokens = _tokens("theme", article.themes)
            tokens |= _tokens("country", article.countries[:_MAIN_COUNTRIES])
            found.update(*(self._unnamed[token] for token in self._unnamed.keys() & tokens))
        if not found:
            return []
        if any(self.watches[name].exclude for name in found):
            for text in (headline, article.text, *_values("entity", article)):
                found.difference_update(self._exclusions.find(text))
        watches = (self.watches[name] for name in sorted(found))
        return [watch for watch in watches if not facets_met(watch.not_include, article)]


def facets_met(filters: Mapping[Facet, tuple[str, ...]], article: Article) -> list[Facet]:
    """Return the facets of which an article has one of the filter's values."""
    return [
        facet
        for facet, values in filters.items()
        if _wanted(facet, values) & _tokens(facet, _values(facet, article))
    ]


def _values(facet: Facet, article: Article) -> Sequence[str]:
    match facet:
        case "entity":
            places = map(short_name, article.locations)
            return *article.persons, *article.organizations, *article.names, *places
        case "source":
            return article.source, publisher_of(article)
        case "theme":
            return article.themes
        case "country":
            return article.countries
        case "language":
            return (article.language,)


def _tokens(facet: Facet, values: Sequence[str]) -> set[str]:
    tags = {tag(facet, value) for value in values}
    return tags.union(map(_name_tag, values)) if facet == "theme" else tags


@lru_cache(1 << 16)
def _name_tag(code: str) -> str:
    return theme_name_tag(theme_name(code.upper()))


@lru_cache(1 << 12)
def _wanted(facet: Facet, values: tuple[str, ...]) -> frozenset[str]:
    """A theme may be given by its code or by its name."""
    names = map(theme_name_tag, values) if facet == "theme" else ()
    return frozenset([*(tag(facet, value) for value in values), *names])
