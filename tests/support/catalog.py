"""Records made up for a catalog, and a way to fill one without a thread."""

from datetime import timedelta

from msgspec.structs import asdict

from newsvec.models.match import Evidence, Match
from newsvec.query.catalog import stories
from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.filters import Filters
from newsvec.streams.records import (
    ArticleRecord,
    MatchesRecord,
    StoryRecord,
)
from tests.support.news import START, article

HOUR = timedelta(hours=1)
ENVELOPE = {"published_at": START + 30 * 24 * HOUR, "backfill": True}


def story(first, revision=1, sources=1, last_seen=None, merged_into=None):
    return StoryRecord(
        id=first.id,
        headline=first.title,
        articles=sources,
        reprints=0,
        sources=sources,
        first_seen=first.time,
        last_seen=last_seen or first.time,
        closes_at=first.time + 72 * HOUR,
        **dict.fromkeys(("entities", "places", "countries", "languages"), ()),
        tone=None,
        merged_into=merged_into and merged_into.id,
        revision=revision,
        **ENVELOPE,
    )


def placed(one, first, like=None, kind="same-event"):
    return MatchesRecord(
        **{name: getattr(one, name) for name in ("id", "url", "title", "source", "time")},
        story=first.id,
        reprint=kind == "reprint",
        matches=[Match(like.id, like.url, 0.9, kind, Evidence(("Ada",), (), ()))] if like else [],
        **ENVELOPE,
    )


def records(*group, **standing):
    """What the pipeline would publish for articles of one story."""
    return {
        "articles": [ArticleRecord(**asdict(one), **ENVELOPE) for one in group],
        "matches": [placed(one, group[0]) for one in group],
        "stories": [story(group[0], **standing)],
    }


class Cataloged:
    def __init__(self, path, topics, store):
        self.path, self.topics, self.store = path, topics, store
        self.catalog = Catalog(path, topics, store)

    def publish(self, *batches):
        for batch in batches:
            self.topics.publish(batch)
        self.catalog.catch_up()

    def release(self, *batches):
        self.catalog.release([range(number, number + 1) for number in batches], lambda: None)

    def ask(self, query, *arguments):
        with self.catalog.reading() as db:
            return query(db, *arguments)

    def listed(self, sort="largest", text=None, **facets):
        filters = Filters([text] if text else [], **facets)
        page = self.ask(stories.list_stories, filters, sort, 100).stories
        return [card.headline for card in page]

    def restart(self):
        self.catalog.close()
        self.catalog = Catalog(self.path, self.topics, self.store)


FLOOD = article("Floods close Zürich", persons=("Ada Ng",), themes=("FLOOD",), language="eng")
CRUE = article("Crue", "deux.fr", locations=("Kano, Kano, Nigeria",), countries=("NI",))
VOTE = article("東京都知事選挙の結果", "three.example", themes=("ELECTION",), language="jpn")
RAIN = article("मुंबई में बारिश", "four.example", language="hin")
