"""The CPU time of story lists and word search, over millions of generated articles.

    python -m benchmarks.lists DATA

If DATA has no catalog, one is filled in bulk, in about 3 GB: a row and tokens for each story, and a
row for each article's place in it. Nothing goes through the pipeline. A headline has nine words by
Zipf's law, of which the commonest is in about a quarter of them, and one that is used only that
day. Words to search for are drawn as often as they occur.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from benchmarks.harness import print_table
from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.database import VERSION, Database, open_database
from newsvec.query.catalog.stories import Sort
from newsvec.query.news import News
from newsvec.streams.records import StoryRecord
from newsvec.streams.storage.folder import write_folder

START = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 27
DAY = 86_400
LANGUAGES = "eng", "spa", "fra", "deu", "rus", "ara", "zho", "por"
SORTS: tuple[Sort, ...] = "rising", "largest", "newest"

random = np.random.default_rng(0)


class Zipf:
    """Draws values, each as often as the inverse of its rank plus `offset`."""

    def __init__(self, values: list[str], offset: float = 3.7) -> None:
        self._values = np.array(values, object)
        shares = 1 / (np.arange(len(values)) + offset)
        self._table = random.choice(len(values), 1 << 22, p=shares / shares.sum())

    def __call__(self, *shape: int) -> Any:
        return self._values[self._table[random.integers(len(self._table), size=shape)]]


def numbered(prefix: str, count: int) -> Zipf:
    """Return a way to draw values such as `w0`, `w1` and so on."""
    return Zipf([f"{prefix}{n}" for n in range(count)])


WORDS, PASSING, NAMES = numbered("w", 100_000), numbered("x", 300), numbered("e", 200_000)
SITES, THEMES, LANGUAGE = numbered("s", 20_000), numbered("t", 2000), Zipf([*LANGUAGES], 0.3)

STORY = StoryRecord(
    id="0" * 16,
    headline="A headline of ten words or so, as most stories have",
    headlines={"eng": "A headline of ten words or so, as most stories have"},
    articles=1,
    reprints=0,
    sources=1,
    first_seen=START,
    last_seen=START,
    closes_at=START,
    entities=("One Name", "Another Name"),
    places=("Town, Region, Country",),
    countries=("GM",),
    languages=("eng",),
    tone=0.0,
    revision=1,
    published_at=START,
    backfill=True,
)


def fill_day(db: Database, day: int, articles: int) -> None:
    """Add the stories that begin on one day. Four in five have one article."""
    sizes = random.zipf(2.7, articles).clip(max=2000)
    sizes = sizes[sizes.cumsum() <= articles]
    sizes[-1] += articles - sizes.sum()
    [(before,)] = db.execute("SELECT coalesce(max(n), 0) FROM stories")
    rows = before + 1 + np.arange(len(sizes))
    first = int(START.timestamp()) + day * DAY + np.sort(random.integers(DAY, size=len(sizes)))
    spans = ((sizes - 1) * 4 * 3600).clip(max=7 * DAY)
    # One in five is in a saga, and sagas' sizes follow Zipf's law too.
    sagas = np.where(random.random(len(sizes)) < 0.2, SITES(len(sizes)), None)
    db.executemany(
        """INSERT INTO stories (n, id, first_seen, last_seen, sources, size, saga, rising, largest,
               newest, revision, began, record)
           VALUES (?1, printf('%016x', ?1), ?2, ?2 + ?3, ?4, ?4, ?5, (?2 + ?3) / 3600.0 + ?6,
               ?4 + ?4 / (?4 + 1.0), ?2 + 0.5, 1, 1, replace(?7, ?8, printf('%016x', ?1)))""",
        (
            (*story, record, STORY.id)
            for record in [msgspec.json.encode(STORY).decode()]
            for story in zip(
                *(each.tolist() for each in (rows, first, spans, sizes, sagas, np.log2(sizes) / 2)),
                strict=True,
            )
        ),
    )
    times = first.repeat(sizes) + (spans.repeat(sizes) * random.random(articles) ** 2).astype(int)
    db.executemany(
        "INSERT INTO members (story, time) VALUES (printf('%016x', ?), ?)",
        zip(rows.repeat(sizes).tolist(), times.tolist(), strict=True),
    )
    words = np.hstack([WORDS(articles, 9), f"d{day}" + PASSING(articles, 1)])
    tags = [
        prefix + values(articles, count)
        for prefix, values, count in (
            ("_ _l_", LANGUAGE, 1),
            ("_s_", SITES, 1),
            ("_e_", NAMES, 3),
            ("_t_", THEMES, 3),
        )
    ]
    tokens = np.hstack([words, words + "=", words[:, :-1] + "_" + words[:, 1:], *tags])
    texts = (" ".join(each.ravel().tolist()) for each in np.split(tokens, sizes.cumsum()[:-1]))
    insertion = "INSERT INTO search_index (rowid, text) VALUES (?, ?)"
    db.executemany(insertion, zip(rows.tolist(), texts, strict=True))


def fill(path: Path, articles: int) -> None:
    """Fill a catalog. Its index is left in a segment a day, which is no help to a search."""
    with closing(open_database(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000")
        for option in ("automerge", 0), ("crisismerge", 100), ("hashsize", 1 << 29):
            db.execute("INSERT INTO search_index (search_index, rank) VALUES (?, ?)", option)
        for day in range(DAYS):
            with db:
                db.execute("BEGIN")
                fill_day(db, day, len(range(day, articles, DAYS)))
        db.execute("PRAGMA journal_mode = WAL")


def words(most: int = 3, between: str = " ") -> str:
    """Return some words as they might be in one headline."""
    drawn = [*WORDS(9), f"d{random.integers(DAYS)}{PASSING(1)[0]}"]
    return between.join(random.choice(drawn, random.integers(1, most + 1), replace=False))


def facet(prefix: str = "") -> dict[str, Any]:
    """Return a filter, with a value that is drawn as often as it occurs."""
    drawn = {"entity": NAMES, "source": SITES, "theme": THEMES, "language": LANGUAGE}
    name = random.choice(list(drawn))
    return {prefix + name: drawn[name](1)[0]}


def span() -> dict[str, Any]:
    """Return from one to seven days."""
    since = START + timedelta(days=int(random.integers(DAYS)))
    return {"since": since, "until": since + timedelta(days=int(random.integers(1, 8)))}


def sources() -> dict[str, Any]:
    """Return a least number of sources."""
    return {"min_sources": int(random.choice([2, 3, 5, 10, 50]))}


FILTERS: dict[str, Callable[[], dict[str, Any]]] = {
    "No filter": dict,
    "One value": facet,
    "One value left out": lambda: facet("not_"),
    "Dates": span,
    "Least sources": sources,
    "One to three words": lambda: {"q": words()},
    "A phrase": lambda: {"q": '"{} {}"'.format(*WORDS(2))},
    "OR and an exclusion": lambda: {"q": f"{words(3, ' OR ')} -{words(1)}"},
    "Words, dates and sources": lambda: {"q": words()} | span() | sources(),
}


def measure(ask: Callable[[], object], count: int) -> list[str]:
    """Return the median, the 95th percentile and the most of the CPU times, in milliseconds."""
    times = []
    for _ in range(count):
        began = time.process_time()
        ask()
        times.append(1000 * (time.process_time() - began))
    return [f"{each:,.0f}" for each in np.percentile(times, [50, 95, 100])]


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--articles", type=int, default=3_000_000)
    parser.add_argument("--requests", type=int, default=60, help="of each kind")
    arguments = parser.parse_args()
    home = arguments.data / "catalog"
    with write_folder(arguments.data) as folder, closing(News(folder)) as news:
        if not home.exists():
            Catalog(home, folder.topics, folder.store).close()
            fill(home / f"v{VERSION}.sqlite", arguments.articles)
        print(f"The catalog holds {sum(news.coverage().articles):,} generated articles.")

        def listing(given: Callable[[], dict[str, Any]]) -> Callable[[], object]:
            def ask() -> object:
                filters = news.filters(**given())
                per_saga = None if filters.texts else 3  # as the dashboard asks
                return news.stories(filters, SORTS[random.integers(3)], per_saga=per_saga)

            return ask

        asks = {name: listing(given) for name, given in FILTERS.items()} | {
            "Coverage, of a week or less": lambda: news.coverage(news.filters(**span())),
            "Coverage of words": lambda: news.coverage(news.filters(q=words())),
        }
        rows = [(name, *measure(ask, arguments.requests)) for name, ask in asks.items()]
    print_table(("Request", "Median, ms", "p95, ms", "Most, ms"), rows)


if __name__ == "__main__":
    main()
