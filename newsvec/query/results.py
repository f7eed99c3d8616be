"""The results of the queries that need no catalog. Importing them loads no model."""

from dataclasses import dataclass
from datetime import datetime

import msgspec
import numpy as np

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.entities import Neighbour, Suggestion
from newsvec.models.insights.names import Label
from newsvec.models.match import Story
from newsvec.streams.records import BurstRecord

UNKNOWN_ARTICLE = "That article is not among those that are kept."


class CurrentArticle(Article, kw_only=True):
    """An article's latest revision, with the times of its first. `updated` is the latest's time."""

    updated: datetime | None = None


class Headline(msgspec.Struct, kw_only=True):
    """An article in brief. `story` is its story after any merges.

    Attributes:
        publisher: The source that stories count it under: a domain, or an outlet's name.
        updated: When its headline last changed, if it has.
    """

    id: str
    url: str
    title: str
    source: str
    time: datetime
    language: str = ""
    story: str = ""
    reprint: bool = False
    publisher: str = ""
    updated: datetime | None = None

    def __post_init__(self) -> None:
        self.publisher = self.publisher or publisher_of(self)


@dataclass(frozen=True)
class Hit:
    """An article of the window that is close to a query.

    Attributes:
        story: Its story, after merges.
        score: Closeness, from 0 to 1. Unlike a match's score, it is no probability.
    """

    id: str
    url: str
    story: str
    score: float
    reprint: bool = False


class Found(Headline, kw_only=True):
    """An article that a search found. `score` is its closeness, from 0 to 1."""

    score: float


class StoryHits(msgspec.Struct, kw_only=True):
    """The articles that a search found in one story, closest first. `id` is the story's."""

    id: str
    score: float
    articles: list[Found]


class Trend(BurstRecord, kw_only=True):
    """A burst as it stands. It is `active` if it was still improbable in the last hour."""

    active: bool
    name_labels: list[Label]
    theme_labels: list[Label]


class Trends(msgspec.Struct):
    """The bursts of the stream's last day: the active ones, then the rest, each by sources.

    Attributes:
        as_of: The last slot.
        has_history: Whether there is a baseline yet to detect bursts against.
    """

    as_of: datetime | None
    has_history: bool
    bursts: list[Trend]


class Topic(msgspec.Struct, kw_only=True):
    """A subject that many stories share.

    Attributes:
        id: It mostly stays the same while the topic lasts, and may then go to another.
        terms: The themes, entities and headline words that mark it, strongest first.
        share: Of the sampled articles.
        shares: The same in each step of time, or null where too few articles were sampled.
        stories: Its leading ones, by their independent sources and how well they fit.
        story_count: How many of the window's largest stories it has in all.
    """

    id: int
    label: str
    terms: list[str]
    share: float
    shares: list[float | None]
    entities: list[str]
    stories: list[Story]
    story_count: int


class TopicList(msgspec.Struct, kw_only=True):
    """The topics of the window, largest first. An article that fits none is in no share.

    Attributes:
        as_of: The last slot that they take in.
        sampled: How many articles they were learned from. Reprints are left out.
        start: Where the first of each topic's `shares` begins.
    """

    as_of: datetime | None = None
    sampled: int = 0
    start: datetime | None = None
    step_minutes: int = 15
    topics: list[Topic] = []


class FittedTopics(msgspec.Struct):
    """The topics, with the inputs of the next fit and of the map.

    Attributes:
        centres: The warm start for the next fit.
        stories: The window's largest stories.
        vectors: For each of them, its subject vector.
        members: By topic id, the places of its stories in `stories`, leading ones first.
        first_articles: By story id, so that the next fit need not look for them again.
    """

    topics: TopicList
    centres: np.ndarray | None = None
    stories: list[Story] = []
    vectors: np.ndarray | None = None
    members: dict[int, list[int]] = {}
    first_articles: dict[str, Article] = {}


class TopicStories(msgspec.Struct):
    """Some of a topic's stories, leading ones first. Pass `next` as `offset` for more."""

    stories: list[Story]
    next: int | None


class EntityPeriod(msgspec.Struct, kw_only=True):
    """An entity's mentions and neighbours in one period.

    Attributes:
        articles: How many of those `read` have it.
        neighbours: The steady ones, nearest first.
        gained: The neighbours that its articles seldom had in the period before that names it.
        lost: Those that it had then, and that its articles now seldom have.
    """

    period: str
    read: int
    articles: int
    neighbours: list[Neighbour]
    gained: list[str] = []
    lost: list[str] = []


class Entity(msgspec.Struct):
    """A person, an organisation or a place.

    Attributes:
        periods: The current one first.
        stories: The window's largest that are about it, then those that mention it.
        suggestions: If no article has the name, others that may have been meant.
    """

    name: str
    found: bool
    periods: list[EntityPeriod]
    stories: list[Story]
    suggestions: list[str]


class ArticleEntities(msgspec.Struct):
    """The entities that an article names, and others that the articles close to it do."""

    id: str
    named: list[str]
    suggested: list[Suggestion]


class Point(msgspec.Struct):
    """A story on the map. `region` is an index of `regions`, or null if it is in no topic."""

    id: str
    headline: str
    sources: int
    last_seen: datetime
    x: float
    y: float
    region: int | None
    headlines: dict[str, str] = {}


class Region(msgspec.Struct):
    """A topic's part of the map, with its middle and its number of stories."""

    label: str
    x: float
    y: float
    stories: int
    topic: int


class NewsMap(msgspec.Struct):
    """The window's leading stories, with similar ones close together. The axes mean nothing."""

    as_of: datetime | None
    stories: list[Point]
    regions: list[Region]
