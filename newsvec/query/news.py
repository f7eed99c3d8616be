"""`News`, the read API of a deployment, and `load`, which opens one.

A query is answered from one of three views, each opened on first use:

- `Replica`, the model and the window, answers by vector.
- `Catalog`, an index of the topics and the archive, answers by filter, order and id.
- `History`, a scan of the topics, answers what neither holds. It also finds articles while there
  is no catalog, so that one command does not have to build one.

Modules that load Numba or scikit-learn are imported by the methods that need them.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import numpy as np

from newsvec.errors import InputError, NotFoundError
from newsvec.models.article import stable_id
from newsvec.models.features.urls import page_key
from newsvec.models.insights.entities import suggest_entities
from newsvec.models.insights.names import entities_of
from newsvec.models.match import Match
from newsvec.query import results, search, status
from newsvec.query.alerts import Alerts, read_alerts
from newsvec.query.cache import Cache
from newsvec.query.catalog import archive, articles, cold, profile, stories
from newsvec.query.catalog.articles import ArticleDetail, ArticlePage, ReportPage, TitledMatch
from newsvec.query.catalog.catalog import Catalog, positions_read
from newsvec.query.catalog.database import Database
from newsvec.query.catalog.filters import Filters, facet_occurs, parse_filters, parse_span
from newsvec.query.catalog.stories import Change, Saga, Sort, StoryCard, StoryPage
from newsvec.query.catalog.timeline import SlotCount, Timeline, recent_slots, timeline, with_overdue
from newsvec.query.catalog.tokens import Facet
from newsvec.query.history import History, read_trends
from newsvec.query.results import Hit
from newsvec.query.status import Backlog, Status
from newsvec.query.suggestions import known_values, suggested
from newsvec.settings import ClusterSettings
from newsvec.streams.inputs.parsing.articles import (
    OwnArticle,
    OwnArticles,
    own_article,
    own_articles,
)
from newsvec.streams.inputs.parsing.validation import article_id
from newsvec.streams.limits import MAX_NAME_CHARS
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import is_generated, read_folder
from newsvec.streams.storage.folder.database import is_writable
from newsvec.streams.storage.store import Store
from newsvec.threads import in_background

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

    from newsvec.models.arrays import Floats
    from newsvec.models.model import Model
    from newsvec.query.replica import Replica
    from newsvec.streams.storage.state.model import EntityVectors

P = ParamSpec("P")
T = TypeVar("T")

ID_PATTERN = "^[0-9a-f]{16}$"
ID_ADVICE = "An id is 16 characters, from 0 to 9 and a to f"

_HITS_FOR_ENTITIES = 50
_STALE_SECONDS = 60  # so that a backfill, with a slot a second, does not refit the topics as often


def load(
    *,
    data: str | os.PathLike[str] | None = None,
    redis: str | None = None,
    prefix: str = ClusterSettings.prefix,
) -> "News":
    """Load the current model from a data folder (`data=`) or from a cluster's Redis (`redis=`).

    >>> news = newsvec.load(data="newsvec-data")
    >>> news.search("harbour floods")[0].url
    'https://one.example/floods'
    """
    if data is not None and redis is None:
        news = News(read_folder(Path(data)))
    elif redis is not None and data is None:
        from newsvec.streams.storage.cluster.redis import RedisStore

        news = News(RedisStore(redis, prefix))
    else:
        raise InputError("Give either data= or redis=.")
    news.refresh()
    return news


class News:
    """Queries on one deployment. None changes its topics or its state, and threads may share it.

    The model, the window and the catalog stay as they were read until `refresh`, except while
    `following`. Story ids in results are the current ones, after merges. An unknown id raises
    `NotFoundError`.

    Args:
        source: An open deployment. With only its store, only the model and the window can be asked.
        home: A folder for a cluster's catalog and archive, in place of a temporary one.

    Attributes:
        generated: The news is fictional, and its clock is not the wall's.
    """

    def __init__(self, source: Connection | Store, home: Path | None = None) -> None:
        self._connection = source if isinstance(source, Connection) else None
        self._store = source.store if isinstance(source, Connection) else source
        self._home = home or (self._connection.path if self._connection else None)
        self.generated = self._home is not None and is_generated(self._home)
        self._catalog: Catalog | None = None
        self._replica: Replica | None = None
        self._replica_version: str | None = None
        self._following = False
        self._catalog_lock, self._replica_lock = threading.Lock(), threading.Lock()
        self._resources = ExitStack()

    def refresh(self) -> None:
        """Catch up with what has been published since."""
        with self._catalog_lock:
            if self._catalog and not self._following:
                self._catalog.catch_up()
        self._window().refresh()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep up with the stream on a background thread, as a server does, and then close."""
        self._following = True
        with closing(self), in_background(self.catalog.follow, "catalog"):
            yield

    def close(self) -> None:
        """Close the catalog, if it was opened. The connection is left to its owner."""
        self._resources.close()

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            raise InputError("That query reads the topics, which Redis does not hold. Give data=.")
        return self._connection

    @property
    def catalog(self) -> Catalog:
        """The catalog. That of a cluster or a read-only folder is built in a temporary folder."""
        with self._catalog_lock:
            if self._catalog is None:
                topics, keep = self.connection.topics, self._resources.enter_context
                if (home := self._home) is None or (home.exists() and not is_writable(home)):
                    self._home = Path(keep(TemporaryDirectory(prefix="newsvec-")))
                    if home:
                        archive.copy(home, self._home)
                assert self._home
                catalog = keep(closing(Catalog(self._home / "catalog", topics, self._store)))
                if not self._following:
                    catalog.catch_up()
                self._catalog = catalog
            return self._catalog

    def _ask(self, query: Callable[Concatenate[Database, P], T], *a: P.args, **k: P.kwargs) -> T:
        """Run a query on one snapshot of the catalog."""
        with self.catalog.reading() as db:
            return query(db, *a, **k)

    def _ask_of(self, query: Callable[[Database, str], T], id: str) -> T:
        """Run a query on the articles of one story, which may be in the archive."""
        with self.catalog.reading() as db:
            cold.lend_articles(db, [id])
            return query(db, id)

    def _ask_of_each(
        self,
        query: Callable[[Database, Sequence[str]], dict[str, T]],
        ids: Sequence[str],
        most: int | None = None,
    ) -> dict[str, T]:
        """Run a query on some ids, and again on `most` archived articles a story for the rest."""
        with self.catalog.reading() as db:
            found = query(db, ids)
            if rest := [id for id in ids if id not in found]:
                cold.lend_articles(db, rest, most)
                found |= query(db, rest)
            return found

    def _window(self) -> "Replica":
        """Return the model and the window. While following, they are no older than the catalog."""
        from newsvec.query.replica import Replica

        with self._replica_lock:
            # The positions, since another process may have filled the catalog.
            version = self._ask(positions_read) if self._following and self._catalog else None
            if self._replica is None:
                topics = self._connection.topics if self._connection else None
                self._replica = Replica(self._store, topics)
            elif version != self._replica_version:
                self._replica.refresh()
            self._replica_version = version
            return self._replica

    # The model

    @property
    def model(self) -> "Model":
        """The current model. Its `name` is the `model` of the vectors that it makes."""
        return self._window().model

    def embed(self, articles: OwnArticles) -> "Floats":
        """Return one float32 row of unit length for each article, in the current space.

        >>> vectors = news.embed(["Floods close the harbour", {"title": "Port shut by floods"}])
        >>> len(vectors), round(float(vectors[0] @ vectors[0]), 2)
        (2, 1.0)
        """
        return self._window().embed(own_articles(articles))

    def entity_vectors(self, period: str | None = None) -> "EntityVectors":
        """Return a period's GloVe vectors, by default the current period's."""
        return self._window().entity_vectors(period)

    def keyed_vectors(self, period: str | None = None) -> "KeyedVectors":
        """Return a period's GloVe vectors for gensim. Keys have underscores for spaces."""
        from gensim.models import KeyedVectors

        entities = self.entity_vectors(period)
        rows: dict[str, int] = {}
        for row, name in enumerate(entities.names):
            rows.setdefault("_".join(name.split()), row)
        keyed = KeyedVectors(entities.vectors.shape[1])
        keyed.add_vectors(list(rows), entities.vectors[list(rows.values())].astype(np.float32))
        keyed.expandos["count"] = np.ceil(entities.counts[list(rows.values())]).astype(np.int64)
        return keyed

    # Search by vector

    def match(self, article: OwnArticle) -> list[Match]:
        """Return the matches that an article would get if it came with the newest slot.

        >>> best = news.match("Marrowby harbour is closed by floods")[0]
        >>> best.kind, best.score > 0.5
        ('same-event', True)
        """
        return self._window().match(own_article(article))

    def search(self, text: str, limit: int = 50) -> list[Hit]:
        """Return the window's articles that are closest to some words, best first."""
        return self._window().search(text, limit)

    def similar(self, article_id: str, limit: int = 50) -> list[Hit]:
        """Return the articles closest to one in the window, or none if it is not there."""
        if not re.fullmatch(ID_PATTERN, article_id):
            raise InputError(f"That is no article's id. {ID_ADVICE}.")
        return [hit for hit in self._window().similar(article_id, limit) if hit.id != article_id]

    def search_stories(
        self,
        query: str = "",
        like: str | None = None,
        filters: Filters | None = None,
        limit: int | None = None,
    ) -> list[results.StoryHits]:
        """Search by words, by an article's URL or by its id (`like`), and group the hits by story.

        Words with a phrase or an operator must be met as a filter too. With those, or with dates,
        the largest stories that have the words are added, however old they are.

        >>> news.search_stories("Pellam mayor")[0].articles[0].title
        'Pellam elects Orla Venn as its mayor'
        """
        return search.search_stories(self, query, like, filters or Filters(), limit)

    def related_stories(self, id: str) -> list[results.StoryHits]:
        """Return the other stories that are close to a story's first and latest articles."""
        story = self._ask(stories.card, id).id
        return search.related_stories(self, story, self._ask(articles.first_and_last, story))

    # Articles

    def articles_by_id(self, ids: Sequence[str]) -> dict[str, results.CurrentArticle]:
        """Return those of the articles that are known, each at its latest revision."""
        if self._catalog:
            return self._ask_of_each(articles.articles, ids)
        return self._history().articles(ids, self._replica.slots_of(ids) if self._replica else ())

    def id_at(self, url: str) -> str:
        """Return the id of the article at a URL, or else of the first at a variant of that URL."""
        url = url.strip()
        ids = self._ask(articles.ids_at, url) if self._catalog else self._history().ids_at(url)
        return article_id(url) if article_id(url) in ids or not ids else ids[0]

    def is_archived(self, url: str) -> bool:
        """Say whether the archive has an article at a URL, or at a variant of it."""
        return bool(self._ask(archive.holding, [page_key(url.strip())]))

    def articles(self, limit: int = 30, after: int | None = None) -> ArticlePage:
        """Return a page of articles, the last to be published first."""
        return self._ask(articles.list_articles, limit, after)

    def article(self, id: str) -> ArticleDetail:
        """Return an article with its names, themes and story."""
        return self._ask_of(articles.article, id)

    def headline(self, id: str) -> results.Headline:
        """Return an article in brief."""
        return self._ask_of(articles.headline, id)

    def matches(self, id: str) -> list[TitledMatch]:
        """Return an article's matches as they were published, best first."""
        return self._ask_of(articles.matches, id)

    def with_headlines(self, matches: Sequence[Match]) -> list[TitledMatch]:
        """Add the other article's headline to each match."""
        return self._ask(articles.with_headlines, matches)

    # Stories

    def filters(
        self,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        min_sources: int = 1,
        **given: Sequence[str],
    ) -> Filters:
        """Parse filters, under the names that the HTTP API takes. Each is one value or several.

        >>> page = news.stories(news.filters(q=["flooding"], not_country=["Germany"]))
        >>> [(story.headline, story.sources) for story in page.stories]
        [('Floods close the harbour at Marrowby', 1)]
        """

        def occurs(facet: Facet, value: str) -> bool:
            is_fictional = self.generated and facet == "country" and len(value) == 2
            return is_fictional or self._ask(facet_occurs, facet, value)

        start, end = parse_span(since, until)
        lists = {name: [each] if isinstance(each, str) else each for name, each in given.items()}
        return replace(
            parse_filters(lists, occurs), since=start, until=end, min_sources=min_sources
        )

    def stories(
        self,
        filters: Filters | None = None,
        sort: Sort = "rising",
        limit: int = 30,
        after: str | None = None,
        per_saga: int | None = None,
    ) -> StoryPage:
        """Return a page of the stories that pass, with at most `per_saga` of each saga."""
        return self._ask(stories.list_stories, filters or Filters(), sort, limit, after, per_saga)

    def coverage(self, filters: Filters | None = None) -> Timeline:
        """Return how many articles the stories that pass had in each step of time."""
        return self._ask(timeline, filters or Filters())

    def stories_by_id(
        self, ids: Sequence[str], filters: Filters | None = None
    ) -> dict[str, StoryCard]:
        """Return, for each known id, the story that it is now part of, if that passes."""
        return self._ask(stories.current_cards, ids, filters)

    def story(self, id: str) -> profile.StoryDetail:
        """Return a story with its first sources, commonest values and events."""
        return self._ask_of(profile.story_detail, id)

    def story_articles(self, id: str, limit: int = 30, offset: int = 0) -> ReportPage:
        """Return a page of a story's articles, earliest first, each with its reprints."""
        return self._ask_of(
            lambda db, id: articles.reports(db, stories.card(db, id).id, limit, offset), id
        )

    def earliest(self, id: str, limit: int) -> list[results.Headline]:
        """Return a story's first articles that are not reprints."""
        return self._ask_of(partial(articles.earliest, limit=limit), id)

    def first_reports(self, ids: Sequence[str]) -> dict[str, list[profile.FirstReport]]:
        """Return, by story, the publisher that had it first, or some that are tied for that."""
        return self._ask_of_each(profile.first_to_report, ids, profile.ARTICLES_COMPARED)

    def saga(self, id: str, min_sources: int = 1, limit: int = 30, offset: int = 0) -> Saga:
        """Return a saga, by its id or that of any of its stories, with a page of its stories."""
        return self._ask(stories.saga, id, min_sources, limit, offset)

    def changes(
        self, filters: Filters, after: int, limit: int, from_revision: int = 0
    ) -> list[Change]:
        """Return the stories that pass and have changed since change number `after`."""
        return self._ask(stories.changes, filters, after, limit, from_revision=from_revision)

    def last_change(self) -> tuple[int, int]:
        """Return the number of the latest change, and the revision of its story."""
        return self._ask(stories.last_change)

    # Insights

    def trends(self) -> results.Trends:
        """Return the bursts of the stream's last day."""
        return read_trends(self.connection)

    def topics(self) -> results.TopicList:
        """Return the window's topics."""
        return self._fitted_topics(self._cache()).topics

    def topic_stories(self, id: int, limit: int = 30, offset: int = 0) -> results.TopicStories:
        """Return a page of a topic's stories, which are among the window's largest."""
        fitted, end = self._fitted_topics(self._cache()), offset + limit
        if (members := fitted.members.get(id)) is None:
            raise NotFoundError("That topic has left the news.")
        found = [fitted.stories[at] for at in members[offset:end]]
        return results.TopicStories(found, end if end < len(members) else None)

    def map(self) -> results.NewsMap:
        """Return the window's largest stories on a plane."""

        def make(before: results.NewsMap | None) -> results.NewsMap:
            from newsvec.query.topic_model import draw_map

            # The map is cached as current, so the topics that it is drawn from must not be stale.
            fitted = self._fitted_topics(replace(self._cache(), stale_seconds=0))
            return draw_map(fitted, before)

        return self._cache().get("map", results.NewsMap, make)

    def entity(self, name: str) -> results.Entity:
        """Return a name's neighbours in each of the last periods, and its stories.

        >>> found = news.entity("orla ven")
        >>> found.found, found.suggestions
        (False, ['Orla Venn'])
        """
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME_CHARS:
            raise InputError(f"Give a name of 1 to {MAX_NAME_CHARS} characters.")

        def make(_: results.Entity | None) -> results.Entity:
            from newsvec.query.entities import look_up

            return look_up(self._history(), name)

        # Names share 256 files, however many are asked for.
        return self._cache().get(f"entity-{stable_id(name)[:2]}", results.Entity, make, name)

    def suggestions(self, facet: Facet, text: str = "") -> list[str]:
        """Return the values of a filter that `text` may be the start or a misspelling of.

        >>> news.suggestions("entity", "ven")
        ['Orla Venn']
        """
        kind, cache = dict[str, list[str]], self._cache()
        values = cache.get("values", kind, lambda _: known_values(self._history()))
        return suggested(text, values[facet])

    def article_entities(self, id: str) -> results.ArticleEntities:
        """Return the entities that an article names, and others that it probably concerns."""
        hits = self.similar(id, _HITS_FOR_ENTITIES)
        known = self.articles_by_id([id, *(hit.id for hit in hits)])
        if id not in known:
            raise NotFoundError(results.UNKNOWN_ARTICLE)
        close = [(known[hit.id], hit.score) for hit in hits if hit.id in known]
        named = list(entities_of(known[id]).values())
        return results.ArticleEntities(id, named, suggest_entities(known[id], close))

    def _fitted_topics(self, cache: Cache) -> results.FittedTopics:
        def make(before: results.FittedTopics | None) -> results.FittedTopics:
            from newsvec.query.topic_model import fit_topics

            before = before or results.FittedTopics(results.TopicList())
            return fit_topics(self._history(), lambda features: self.model.embed(features), before)

        return cache.get("topics", results.FittedTopics, make)

    def _history(self) -> History:
        return History(self.connection, self._cache())

    def _cache(self) -> Cache:
        stale_seconds = _STALE_SECONDS if self._following else 0
        return Cache(self._home and self._home / "insights", self._store, stale_seconds)

    # The deployment

    def status(self) -> Status:
        """Return the last slot, each feed's state, the gaps and the counts."""
        return status.read_status(self._store, generated=self.generated)

    def alerts(self, watch: str | None = None, limit: int = 30, offset: int = 0) -> Alerts:
        """Return the watches, with a page of the alerts of one or of all."""
        return read_alerts(self.connection, watch, limit, offset)

    def backlog(self) -> Backlog:
        """Return a cluster's roles, and the work that waits for each."""
        return status.read_backlog(self.connection)

    def slots(self, count: int = 96) -> list[SlotCount]:
        """Return the articles of each recent quarter of an hour, oldest first, with the gaps."""
        return with_overdue(self._ask(recent_slots, count), self.status().gaps, count)

    def export(self, path: Path, progress: Callable[[int, int], None]) -> dict[Path, int]:
        """Write every kept article to Parquet, a file for each space. Return their row counts."""
        from newsvec.query.export import export_articles

        return export_articles(self.connection.topics, path, progress)

    def export_stories(self, path: Path) -> int:
        """Write every kept story to Parquet, as it stands after merges. Count the rows."""
        from newsvec.query.export import export_stories

        return export_stories(self.connection.topics, path)

    def export_matches(self, path: Path) -> int:
        """Write every kept match to Parquet, as a pair of articles. Count the rows."""
        from newsvec.query.export import export_matches

        return export_matches(self.connection.topics, path)
