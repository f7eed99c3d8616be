"""How the catalog holds archived stories.

A story that has no records left is *cold*: it has a row in `stories` with no `record`, tokens, and
`counts` in place of its articles. So lists and filters need not know of the archive. A story that
still has records gets its archived articles back as rows, and so is always whole.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from newsvec.models.features.urls import page_key
from newsvec.query.catalog import archive
from newsvec.query.catalog.archive import KeptArticle, KeptStory
from newsvec.query.catalog.database import SLOT_SECONDS, Database, execute, insert, select
from newsvec.query.catalog.profile import reported_at
from newsvec.query.catalog.search_index import copy_tokens, index_pending
from newsvec.query.catalog.stories import rank
from newsvec.query.catalog.tokens import tokens_of
from newsvec.streams.records import ArticleRecord

_STAND_INS = (
    "CREATE TEMP TABLE articles AS SELECT * FROM main.articles LIMIT 0",
    "CREATE TEMP TABLE members AS SELECT * FROM main.members LIMIT 0",
    "CREATE UNIQUE INDEX temp.articles_id ON articles (id)",
    "CREATE UNIQUE INDEX temp.members_id ON members (id)",
)


def add(db: Database, stories: Sequence[KeptStory]) -> None:
    """Take in stories of the archive, whether or not the catalog has records of them."""
    rows = _rows(db, stories, "record IS NOT NULL")
    _restore(db, [story for story in stories if story.record.id in rows])
    known = _rows(db, stories, "true")
    cold = [story for story in stories if story.record.id not in known]
    insert(
        db,
        """INSERT INTO stories (id, saga, revision, first_seen, last_seen, sources, size, rising,
               largest, newest) {values}""",
        [
            (s.id, s.saga, s.revision, *map(int, times), s.sources, s.articles, *rank(s, None)[2:])
            for s in (story.record for story in cold)
            for times in [(s.first_seen.timestamp(), s.last_seen.timestamp())]
        ],
    )
    rows = _rows(db, cold, "true")
    counts = Counter(
        (rows[story.record.id], int(each.time.timestamp()) // SLOT_SECONDS * SLOT_SECONDS)
        for story in cold
        for each in story.articles
    )
    insert(db, "INSERT INTO counts {values}", [(*key, count) for key, count in counts.items()])
    insert(db, "INSERT INTO search_index (rowid, text) {values}", _texts(cold, rows))


def remove(db: Database, stories: Sequence[KeptStory]) -> None:
    """Take out those of the archive's stories that are cold."""
    rows = _rows(db, stories, "record IS NULL")
    texts = [("delete", *text) for text in _texts(stories, rows)]
    insert(db, "INSERT INTO search_index (search_index, rowid, text) {values}", texts)
    for table in ("counts", "changes", "stories"):
        execute(db, f"DELETE FROM {table} WHERE n IN :ids", ids=[*rows.values()])


def lend_articles(db: Database, ids: Sequence[str], most: int | None = None) -> None:
    """If articles or stories are cold, make theirs the only articles until the snapshot ends.

    Temporary tables hide those of the same names, so every query on articles works unchanged.
    With `most`, a story has only so many: the first to be reported.
    """
    query = "SELECT json_quote(id) item FROM stories WHERE id IN :ids AND record IS NULL"
    held = set(archive.holding(db, ids).values())
    if stories := archive.read(db, select(db, str, query, ids=held)):
        for story in stories if most else ():
            story.articles.sort(key=lambda each: reported_at(each.as_article()))
            del story.articles[most:]
        for statement in _STAND_INS:
            db.execute(statement)
        _add_articles(db, stories)


def _restore(db: Database, stories: Sequence[KeptStory]) -> None:
    rows = _rows(db, stories, "true")
    lacking = [story for story in stories if _add_articles(db, [story])]
    texts, ids = _texts(lacking, rows), [story.record.id for story in lacking]
    insert(db, "INSERT INTO postings (n, text) {values}", texts)
    insert(db, "INSERT INTO search_index (rowid, text) {values}", texts)
    execute(db, "DELETE FROM counts WHERE n IN :ids", ids=[*rows.values()])
    if lacking:
        copy_tokens(db, ids)
        index_pending(db)


def _add_articles(db: Database, stories: Sequence[KeptStory]) -> int:
    """Add the rows that are missing, and count them. Their `n` is below 0, as they came first."""
    kept = [(story.record, each) for story in stories for each in story.articles]
    [(first,)] = db.execute("SELECT min(coalesce(min(n), 0), 0) - ? FROM members", [len(kept)])
    articles, members = [], []
    for n, (story, each) in enumerate(kept, first):
        article, time = each.as_article(), int(each.time.timestamp())
        record = ArticleRecord(**asdict(article), published_at=story.published_at, backfill=True)
        reported = int(reported_at(article).timestamp())
        articles.append(
            (each.id, time, reported, page_key(each.url), 0, msgspec.json.encode(record))
        )
        members.append((n, each.id, story.id, time, each.reprint, each.copy_of))
    insert(db, "INSERT OR IGNORE INTO articles {values}", articles)
    before = db.total_changes
    insert(
        db,
        """INSERT OR IGNORE INTO members
           SELECT column1, column2, coalesce(merged_into, column3), column4, column5, column6, 0,
               CAST('[]' AS BLOB), CAST('[]' AS BLOB), column3
           FROM ({values}) LEFT JOIN stories ON stories.id = column3""",
        members,
    )
    return db.total_changes - before


def _rows(db: Database, stories: Sequence[KeptStory], test: str) -> dict[str, int]:
    query = f"SELECT json_array(id, n) item FROM stories WHERE id IN :ids AND {test}"
    return dict(select(db, tuple[str, int], query, ids=[s.record.id for s in stories]))


def _texts(stories: Sequence[KeptStory], rows: dict[str, int]) -> list[tuple[int, str]]:
    """Return the tokens of the stories that have rows, in the order that FTS5 takes quickest."""
    return sorted((rows[s.record.id], _tokens(s)) for s in stories if s.record.id in rows)


def _tokens(story: KeptStory) -> str:
    """A story's main names and countries stand in for those of its articles."""
    record, (first, *others) = story.record, map(KeptArticle.as_article, story.articles)
    first = replace(
        first, names=record.entities, locations=record.places, countries=record.countries
    )
    return " ".join(map(tokens_of, [first, *others]))
