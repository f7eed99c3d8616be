"""What is known of each story, kept up to date as articles join and stories merge."""

from collections.abc import Iterable
from datetime import UTC, datetime
from heapq import nlargest

import msgspec
import numpy as np

from newsvec.models.arrays import Floats, cosine
from newsvec.models.article import Article, places_named_in, stable_id
from newsvec.models.features.headline import headline_of
from newsvec.models.features.publisher import count_publishers, publisher_of
from newsvec.models.match import Forgetting, Story

QUIET_SECONDS = 36 * 3600
LONGEST_SECONDS = 7 * 24 * 3600

_TALLY_LIMIT = 64
_SHOWN = 8
_PLACE_SHARE = 1 / 3
_MOST_RIVALS = 16
_STALENESS = 0.3
_EARLY_SECONDS = 12 * 3600
_CLEARLY = 0.03
_DRIFT = 0.05  # the fall in cosine that undoes a merge. A right merge nearly always rises.


class Member(msgspec.Struct, gc=False):
    """An article as a story counts it.

    Attributes:
        headline: Its title, without labels.
        centrality: Its cosine with the story's centroid.
    """

    article: Article
    headline: str
    publisher: str
    reprint: bool
    centrality: float


class Headline(msgspec.Struct, array_like=True, gc=False):
    """A headline, its article's cosine with the story's centroid, and the story's size then."""

    text: str
    centrality: float
    originals: int
    article: str = ""


class Merge(msgspec.Struct, array_like=True, gc=False):
    """The cosine of two stories' centroids when they merged, and when the kept one had begun."""

    cosine: float
    first_seen: float


class StoryState(msgspec.Struct, array_like=True, gc=False):
    """A story's running totals. Times are seconds since 1970, and ids are numbers.

    Attributes:
        headlines: By language, which may be "".
        sources: How many articles each publisher ran that were not reprints.
        centroid: The mean `directions` of its originals. To save memory, a story of one has
            none unless it was merged.
        merges: The stories that were merged into it. Those that came with another have None.
        saga_votes: Its articles' votes for the few sagas that have most.
        saga_names: The names part of the centroid of the story that began its saga.
        rivals: The last few stories that one of its articles was in conflict with.
        successor: The story that a wave of its reports began. It then gains only reprints.
        early_headlines: Those that it had after its first hours, if others have replaced them.
    """

    id: int
    first_seen: float
    last_seen: float
    articles: int = 0
    reprints: int = 0
    headlines: dict[str, Headline] = {}
    sources: dict[str, int] = {}
    entities: dict[str, int] = {}
    places: dict[str, int] = {}
    countries: dict[str, int] = {}
    languages: dict[str, int] = {}
    tone_sum: float = 0.0
    tones: int = 0
    centroid: bytes = b""
    merged_into: int | None = None
    merges: dict[int, Merge | None] = {}
    saga: int | None = None
    saga_votes: dict[int, float] = {}
    saga_names: bytes = b""
    rivals: tuple[int, ...] = ()
    successor: int | None = None
    early_headlines: dict[str, Headline] = {}

    @property
    def closes_at(self) -> float:
        return min(self.last_seen + QUIET_SECONDS, self.first_seen + LONGEST_SECONDS)

    @property
    def originals(self) -> int:
        return max(self.articles - self.reprints, 1)

    def is_open_at(self, time: float) -> bool:
        return self.first_seen - QUIET_SECONDS <= time <= self.closes_at

    def add(self, member: Member) -> None:
        """Count an article."""
        article, publisher = member.article, member.publisher
        time = article.time.timestamp()
        self.first_seen, self.last_seen = min(self.first_seen, time), max(self.last_seen, time)
        self.reprints += member.reprint
        self.articles += 1
        if member.reprint and self.articles > 1:
            return
        self.sources[publisher] = self.sources.get(publisher, 0) + 1
        typed = (*article.persons[:6], *article.organizations[:6])
        _count(self.entities, article.names[:8] if article.derived_names else typed)
        _count(self.places, _own_places(article))
        _count(self.countries, article.countries[:3])
        _count(self.languages, (article.language,) if article.language else ())
        if article.tone is not None:
            self.tone_sum, self.tones = self.tone_sum + article.tone, self.tones + 1
        self.offer_headline(member)

    def offer_headline(self, member: Member) -> None:
        """Take an article's headline for its language, if it is clearly better than the last.

        The last one stands for less the more of the story has come since, so a headline keeps up.
        """
        # Any article is the centre of a story of one or two, which says little for it.
        article, centrality = member.article, member.centrality * (1 - 0.3 / self.originals)
        last = self.headlines.get(article.language)
        if article.title and (last is None or centrality > self._standing(last) + _CLEARLY):
            if last and self.last_seen - self.first_seen > _EARLY_SECONDS:
                self.early_headlines.setdefault(article.language, last)
            taken = Headline(member.headline, centrality, self.originals, article.id)
            self.headlines[article.language] = taken

    def is_headed_by(self, article: Article) -> bool:
        """Say whether its headline in an article's language is that article's, or it has none."""
        last = self.headlines.get(article.language)
        return last is None or last.article == article.id

    def update(self, member: Member, *, heads: bool) -> None:
        """Take in a new headline of an article that it counts. One that `heads` it still does."""
        self.last_seen = max(self.last_seen, member.article.time.timestamp())
        self.early_headlines = {
            code: each
            for code, each in self.early_headlines.items()
            if each.article != member.article.id
        }
        if heads:
            self.headlines.pop(member.article.language, None)
        self.offer_headline(member)

    def remove(self, forgetting: Forgetting, reprint: bool) -> None:
        """Take out an article, with its headlines. The heir stands in where one is then lacking."""
        own = StoryState(self.id, 0, 0, articles=1, reprints=min(reprint, self.reprints))
        if forgetting.article and not reprint:
            own = _story_of(forgetting.article)
        self._add_totals(own, -1)
        for headlines in (self.headlines, self.early_headlines):
            for code, each in list(headlines.items()):
                if each.article == forgetting.id or stable_id(each.text) in forgetting.headlines:
                    del headlines[code]
        if self.articles < 1:
            self.centroid = b""  # so that a merge is never undone for it
        elif forgetting.heir and self.merged_into is None:
            heir = _story_of(forgetting.heir)
            self.headlines = heir.headlines | self.headlines
            if not self.sources:  # only reprints are left, and one now counts as the original
                heir.articles, heir.reprints = 0, -min(self.reprints, 1)
                self._add_totals(heir, 1)

    def give_way_to(self, successor: int) -> None:
        """Go back to its early headlines, since its last ones already tell of the successor."""
        self.successor = successor
        self.headlines, self.early_headlines = self.headlines | self.early_headlines, {}

    def _standing(self, headline: Headline) -> float:
        return headline.centrality * (1 - _STALENESS * (1 - headline.originals / self.originals))

    def _main_headline(self) -> str:
        """Return the English headline, or else that of the story's commonest language."""
        english = [self.headlines[code] for code in ("eng", "") if code in self.headlines]
        if english:
            return max(english, key=self._standing).text
        code = max(self.headlines, key=lambda code: self.languages.get(code, 0), default=None)
        return "" if code is None else self.headlines[code].text

    def _main_places(self, headline: str) -> tuple[str, ...]:
        """Return the places in its headline, and then those that many of its originals name."""
        ranked, fewest = _leading(self.places, len(self.places)), self.originals * _PLACE_SHARE
        common = (place for place in ranked if self.places[place] > fewest)
        return tuple(dict.fromkeys((*places_named_in(headline, ranked), *common)))[:_SHOWN]

    def absorb(self, other: "StoryState") -> None:
        """Take over the articles of a story that proved to be this one."""
        other.merged_into = self.id
        self.merges |= dict.fromkeys(other.merges)
        alike = cosine(other._sum(), self._sum()) if self.centroid and other.centroid else 0
        self.merges[other.id] = Merge(float(alike), self.first_seen)
        self.first_seen = min(self.first_seen, other.first_seen)
        self.last_seen = max(self.last_seen, other.last_seen)
        self._add_totals(other, 1)
        self.headlines = other.headlines | self.headlines
        self.add_rivals(*other.rivals)
        if self.saga is None:
            self.saga, self.saga_names = other.saga, other.saga_names

    def add_rivals(self, *stories: int) -> None:
        self.rivals = tuple(dict.fromkeys(self.rivals + stories))[-_MOST_RIVALS:]

    def has_drifted_from(self, part: "StoryState") -> bool:
        """Say whether what came after a merge made the rest clearly less like the merged story."""
        merge = self.merges[part.id]
        if merge is None or not (part.centroid and self.centroid):
            return False
        return float(cosine(part._sum(), self._sum() - part._sum())) < merge.cosine - _DRIFT

    def release(self, part: "StoryState") -> None:
        """Undo a merge. The articles that came since stay here."""
        merge, rest = self.merges.pop(part.id), self._sum() - part._sum()
        part.merged_into = None
        self.merges = {id: each for id, each in self.merges.items() if id not in part.merges}
        if merge and self.first_seen == part.first_seen:
            self.first_seen = merge.first_seen
        self._add_totals(part, -1)
        self.centroid = np.rint(rest / self.originals).clip(-127, 127).astype(np.int8).tobytes()
        own = {c: each for c, each in self.headlines.items() if each != part.headlines.get(c)}
        self.headlines = own or self.headlines

    def _add_totals(self, other: "StoryState", sign: int) -> None:
        for name in ("articles", "reprints", "tone_sum", "tones"):
            setattr(self, name, getattr(self, name) + sign * getattr(other, name))
        for name in ("sources", "entities", "places", "countries", "languages", "saga_votes"):
            tally = getattr(self, name)
            for item, count in getattr(other, name).items():
                tally[item] = tally.get(item, 0) + sign * count
                if tally[item] <= 0:
                    del tally[item]

    def _sum(self) -> Floats:
        return np.frombuffer(self.centroid, np.int8) * np.float32(self.originals)

    def summary(self) -> Story:
        headline = self._main_headline()
        entities, places = _leading(self.entities), self._main_places(headline)
        return Story(
            id=f"{self.id:016x}",
            headline=headline or "; ".join((entities + places)[:3]),
            headlines={code: each.text for code, each in self.headlines.items() if code},
            saga=None if self.saga is None else f"{self.saga:016x}",
            articles=self.articles,
            reprints=self.reprints,
            sources=count_publishers(self.sources),
            first_seen=datetime.fromtimestamp(self.first_seen, UTC),
            last_seen=datetime.fromtimestamp(self.last_seen, UTC),
            closes_at=datetime.fromtimestamp(self.closes_at, UTC),
            entities=entities,
            places=places,
            countries=_leading(self.countries),
            languages=_leading(self.languages, _TALLY_LIMIT),
            tone=round(self.tone_sum / self.tones, 2) if self.tones else None,
            merged_into=None if self.merged_into is None else f"{self.merged_into:016x}",
        )


def _story_of(article: Article) -> StoryState:
    """Return a story of one original, whose headline any other would replace."""
    story = StoryState(0, 0, 0)
    story.add(Member(article, headline_of(article), publisher_of(article), False, 0))
    return story


def _own_places(article: Article) -> Iterable[str]:
    """Return the places that an article's headline names, and its first few."""
    return dict.fromkeys(
        (*places_named_in(article.title, article.locations[:8]), *article.locations[:3])
    )


def _count(tally: dict[str, int], items: Iterable[str]) -> None:
    if len(tally) > 2 * _TALLY_LIMIT:
        kept = nlargest(_TALLY_LIMIT, tally.items(), key=lambda item: item[1])
        tally.clear()
        tally.update(kept)
    for item in items:
        tally[item] = tally.get(item, 0) + 1


def _leading(tally: dict[str, int], limit: int = _SHOWN) -> tuple[str, ...]:
    ranked = sorted(tally, key=tally.__getitem__, reverse=True) if len(tally) > 1 else list(tally)
    return tuple(ranked[:limit])
