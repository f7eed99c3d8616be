"""Trends, topics, entities and the map."""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Query, Request

from newsvec.models.article import Article
from newsvec.models.match import Story
from newsvec.query.catalog import articles, stories
from newsvec.query.catalog.stories import StoryCard
from newsvec.query.insights import answers, trends
from newsvec.query.insights.cache import Cache
from newsvec.query.insights.reports import Entity, NewsMap, TopicList
from newsvec.query.insights.unnamed import ArticleEntities, article_entities
from newsvec.streams.limits import MAX_NAME_CHARS
from newsvec.web.parameters import Id
from newsvec.web.routes.articles import known_article
from newsvec.web.site import CurrentSite, Site
from newsvec.web.structs import json_route

router = APIRouter(prefix="/api", tags=["Insights"])

_PATIENCE_SECONDS = 60  # so that a backfill, with a new slot every second, is not surveyed as often


async def _turn(site: CurrentSite, request: Request) -> AsyncIterator[None]:
    """Answer a slow route one request at a time. Those that wait hold none of the threads."""
    async with site.turns[request.url.path]:
        yield


_IN_TURN = [Depends(_turn, scope="function")]


class TrendPage(trends.Trends):
    """Bursts, with those of their stories that are still kept, by the ids that the bursts give."""

    stories: dict[str, StoryCard]


@json_route(router, "/trends", dependencies=_IN_TURN)
def list_trends(site: CurrentSite) -> TrendPage:
    """The names and themes that burst in the stream's last day, grouped into events."""
    found = trends.trends(site.connection)
    cards = _cards(site, [id for burst in found.bursts for id in burst.stories])
    return TrendPage(**msgspec.structs.asdict(found), stories=cards)


@json_route(router, "/topics", dependencies=_IN_TURN)
def list_topics(site: CurrentSite) -> TopicList:
    """The window's topics. The first request after new slots takes a few seconds."""
    found = answers.topics(site.connection, _cache(site))
    for topic in found.topics:
        topic.stories = _current(site, topic.stories)
    return found


@json_route(router, "/map", dependencies=_IN_TURN)
def get_map(site: CurrentSite) -> NewsMap:
    """The window's leading stories on a plane. The first request after new slots is slow."""
    return answers.news_map(site.connection, _cache(site), site.replica)


@json_route(router, "/entities", dependencies=_IN_TURN)
def get_entity(
    site: CurrentSite,
    name: Annotated[
        str, Query(min_length=1, max_length=MAX_NAME_CHARS, description="A whole name.")
    ],
) -> Entity:
    """A name's neighbours over the last periods and its stories, or names that may be meant."""
    found = answers.entity(site.connection, _cache(site), name)
    found.stories = _current(site, found.stories)
    return found


@json_route(router, "/articles/{id}/entities")
def list_article_entities(site: CurrentSite, id: Id) -> ArticleEntities:
    """The entities that an article names, and those that it probably concerns but does not name."""
    with site.catalog.reading() as db:
        known_article(db, id)
    return article_entities(id, site.replica(), partial(_articles, site))


def _cache(site: Site) -> Cache:
    return Cache(site.insights, site.connection.store, _PATIENCE_SECONDS)


def _articles(site: Site, ids: list[str]) -> dict[str, Article]:
    with site.catalog.reading() as db:
        return {id: found for id in ids if (found := articles.article(db, id))}


def _cards(site: Site, ids: Sequence[str]) -> dict[str, StoryCard]:
    """Return the story that each id now stands for, where the catalog has it."""
    with site.catalog.reading() as db:
        current = {id: stories.current_id(db, id) or id for id in ids}
        cards = stories.cards(db, list(current.values()))
    return {id: cards[now] for id, now in current.items() if now in cards}


def _current(site: Site, found: list[Story]) -> list[Story]:
    """Bring stories up to date, and add their coverage over time."""
    cards = _cards(site, [story.id for story in found])
    latest = (cards.get(story.id, story) for story in found)
    return list({story.id: story for story in latest}.values())
