"""The JSON routes for stories, articles, search, insights and alerts: thin calls of `News`."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Query
from msgspec.structs import asdict

from newsvec.errors import InputError
from newsvec.models.match import Story
from newsvec.query.alerts import Alerts
from newsvec.query.catalog.articles import ArticleDetail, ArticlePage, ReportPage, TitledMatch
from newsvec.query.catalog.profile import StoryDetail
from newsvec.query.catalog.stories import Saga, Sort, StoryCard, StoryPage
from newsvec.query.catalog.timeline import Timeline
from newsvec.query.catalog.tokens import Facet
from newsvec.query.news import ID_PATTERN, News
from newsvec.query.results import (
    ArticleEntities,
    Entity,
    Headline,
    NewsMap,
    StoryHits,
    TopicList,
    TopicStories,
    Trends,
)
from newsvec.query.search import MAX_QUERY_CHARS, is_url
from newsvec.streams.inputs.parsing.articles import own_article
from newsvec.streams.limits import MAX_NAME_CHARS
from newsvec.web.dependencies import (
    IN_TURN_AT_THE_WINDOW,
    ONE_AT_A_TIME,
    CurrentNews,
    Facets,
    Id,
    Limit,
    MinSources,
    Offset,
    StoryFilters,
)
from newsvec.web.openapi import json_route

ROUTERS = [
    APIRouter(prefix="/api", tags=[t])
    for t in ("Stories", "Articles", "Search", "Insights", "Alerts")
]
_stories, _articles, _search, _insights, _alerts = ROUTERS

_EXAMPLE = {"title": "Floods close the port of Examplia", "locations": ["Examplia"]}

After = Annotated[
    str | None,
    Query(pattern=r"^-?[0-9]{1,15}\.[0-9]{1,30}_[0-9]{1,15}$", description="The last `next`."),
]
PerSaga = Annotated[
    int | None, Query(ge=1, le=100, description="List only the first so many of each saga.")
]
Watch = Annotated[
    str | None, Query(max_length=MAX_NAME_CHARS, description="List only this watch's alerts.")
]
Name = Annotated[str, Query(min_length=1, max_length=MAX_NAME_CHARS, description="A whole name.")]


class Matches(msgspec.Struct):
    """An article's matches as they were published, best first, but for any too old to be kept."""

    matches: list[TitledMatch]


class Result(StoryHits, kw_only=True):
    """A story, and those of its articles that were found."""

    story: StoryCard


class ResultPage(msgspec.Struct, omit_defaults=True):
    """Stories, closest first. Pass `next` as `offset` for more.

    Attributes:
        article: The article that they are close to, if the search was for one.
        notes: How filters were read, where they could have meant two things.
    """

    stories: list[Result]
    next: int | None
    article: Headline | None
    notes: list[str] = []


class Embedded(msgspec.Struct):
    """An article's vector, of unit length, and the matches that it would get now.

    Attributes:
        model: `SPACE-VERSION`. Vectors can be compared when their space is the same.
    """

    model: str
    vector: list[float]
    matches: list[TitledMatch]


class Suggestions(msgspec.Struct):
    """Values that a filter takes, the commonest first."""

    values: list[str]


class TrendPage(Trends):
    """Bursts, with those of their stories that are still kept, by the ids that the bursts give."""

    stories: dict[str, StoryCard]


@json_route(_stories, "/stories")
def list_stories(
    news: CurrentNews,
    filters: StoryFilters,
    sort: Sort = "rising",
    limit: Limit = 30,
    after: After = None,
    per_saga: PerSaga = None,
) -> StoryPage:
    """The stories that pass the filters. Repeat a filter to accept any of several values."""
    return news.stories(filters, sort, limit, after, per_saga)


@json_route(_stories, "/coverage", dependencies=ONE_AT_A_TIME)
def get_coverage(news: CurrentNews, filters: StoryFilters) -> Timeline:
    """How many articles the stories that pass the filters had in each step of time."""
    return news.coverage(filters)


@json_route(_stories, "/stories/{id}")
def get_story(news: CurrentNews, id: Id) -> StoryDetail:
    """One story. The id of a story that was merged gives the story that it became."""
    return news.story(id)


@json_route(_stories, "/stories/{id}/articles")
def list_story_articles(
    news: CurrentNews, id: Id, limit: Limit = 30, offset: Offset = 0
) -> ReportPage:
    """A story's articles, earliest first, each with its reprints and why it matched."""
    return news.story_articles(id, limit, offset)


@json_route(_stories, "/sagas/{id}")
def get_saga(
    news: CurrentNews, id: Id, min_sources: MinSources = 1, limit: Limit = 30, offset: Offset = 0
) -> Saga:
    """The stories of one running affair. The id of any of them gives it too."""
    return news.saga(id, min_sources, limit, offset)


@json_route(_articles, "/articles")
def list_articles(
    news: CurrentNews,
    limit: Limit = 30,
    after: Annotated[int | None, Query(ge=0, lt=1 << 62, description="The last `next`.")] = None,
) -> ArticlePage:
    """All articles, the last to be published first."""
    return news.articles(limit, after)


@json_route(_articles, "/articles/{id}")
def get_article(news: CurrentNews, id: Id) -> ArticleDetail:
    """One article."""
    return news.article(id)


@json_route(_articles, "/articles/{id}/matches")
def list_matches(news: CurrentNews, id: Id) -> Matches:
    """The articles, of its own slot or earlier, that report the same event as this one."""
    return Matches(news.matches(id))


@json_route(_search, "/search", dependencies=IN_TURN_AT_THE_WINDOW)
def search(
    news: CurrentNews,
    facets: Facets,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARS, description="Words, or a URL.")] = "",
    like: Annotated[str | None, Query(pattern=ID_PATTERN, description="An article's id.")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> ResultPage:
    """The articles closest to some words or to a known article, grouped by story."""
    if bool(q.strip()) == bool(like):
        raise InputError("Give either q, with words or an article's URL, or like, with its id.")
    like = news.id_at(q) if is_url(q) else like
    article = news.headline(like) if like else None
    found, end = _with_cards(news, news.search_stories(q, like, facets)), offset + limit
    return ResultPage(found[offset:end], end if end < len(found) else None, article, facets.notes)


@json_route(_search, "/stories/{id}/related", dependencies=IN_TURN_AT_THE_WINDOW)
def list_related_stories(news: CurrentNews, id: Id, limit: Limit = 5) -> ResultPage:
    """Other stories that are close to this one's first and latest articles."""
    return ResultPage(_with_cards(news, news.related_stories(id))[:limit], None, None)


@json_route(_search, "/suggestions", dependencies=ONE_AT_A_TIME)
def list_suggestions(
    news: CurrentNews,
    facet: Facet,
    text: Annotated[str, Query(max_length=MAX_NAME_CHARS, description="What was typed.")] = "",
) -> Suggestions:
    """The window's values of a filter that some text may be the start or a misspelling of."""
    return Suggestions(news.suggestions(facet, text))


@json_route(_search, "/embed", "POST", dependencies=IN_TURN_AT_THE_WINDOW)
def embed(
    news: CurrentNews, fields: Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]
) -> Embedded:
    """Embed an article of your own, given as one line of a replayed file. Nothing is stored.

    `url` and `time` may be left out.
    """
    article = own_article(fields)
    model, [vector], matches = news.model.name, news.embed([article]), news.match(article)
    return Embedded(model, vector.tolist(), news.with_headlines(matches))


def _with_cards(news: News, groups: list[StoryHits]) -> list[Result]:
    """Add each story's card, and drop those that the catalog lacks."""
    cards = news.stories_by_id([group.id for group in groups])
    return [Result(**asdict(group), story=cards[group.id]) for group in groups if group.id in cards]


@json_route(_insights, "/trends", dependencies=ONE_AT_A_TIME)
def list_trends(news: CurrentNews) -> TrendPage:
    """The stories that burst in the stream's last day."""
    found = news.trends()
    cards = news.stories_by_id([id for burst in found.bursts for id in burst.stories])
    return TrendPage(**asdict(found), stories=cards)


@json_route(_insights, "/topics", dependencies=ONE_AT_A_TIME)
def list_topics(news: CurrentNews) -> TopicList:
    """The window's topics. The first request after new slots takes a few seconds."""
    found = news.topics()
    for topic in found.topics:
        topic.stories = _as_cards(news, topic.stories)
    return found


@json_route(_insights, "/topics/{id}/stories", dependencies=ONE_AT_A_TIME)
def list_topic_stories(
    news: CurrentNews, id: int, limit: Limit = 30, offset: Offset = 0
) -> TopicStories:
    """A topic's stories among the window's 1,000 largest, leading ones first."""
    found = news.topic_stories(id, limit, offset)
    found.stories = _as_cards(news, found.stories)
    return found


@json_route(_insights, "/map", dependencies=ONE_AT_A_TIME)
def get_map(news: CurrentNews) -> NewsMap:
    """The window's largest stories on a plane. The first request after new slots is slow."""
    return news.map()


@json_route(_insights, "/entities", dependencies=ONE_AT_A_TIME)
def get_entity(news: CurrentNews, name: Name) -> Entity:
    """A name's neighbours over the last periods and its stories, or names that may be meant."""
    found = news.entity(name)
    found.stories = _as_cards(news, found.stories)
    return found


@json_route(_insights, "/articles/{id}/entities", dependencies=IN_TURN_AT_THE_WINDOW)
def list_article_entities(news: CurrentNews, id: Id) -> ArticleEntities:
    """The entities that an article names, and those that it probably concerns but does not name."""
    return news.article_entities(id)


def _as_cards(news: News, found: list[Story]) -> list[Story]:
    """Replace each story by its current card, where the catalog has one."""
    cards = news.stories_by_id([story.id for story in found])
    latest = (cards.get(story.id, story) for story in found)
    return list({story.id: story for story in latest}.values())


@json_route(_alerts, "/alerts")
def list_alerts(
    news: CurrentNews, watch: Watch = None, limit: Limit = 30, offset: Offset = 0
) -> Alerts:
    """The watches of `--watchlists`, without their addresses, and their alerts."""
    return news.alerts(watch, limit, offset)
