"""How long the API takes to answer, and what its catalog costs to build.

    python -m benchmarks.web DATA

DATA is a data folder, which is only read: the catalog is built in a temporary folder. Requests go
over HTTP, one at a time, with words and filter values drawn from the folder's own articles, so
common values come as often as they do in the news.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.harness import print_table
from newsvec.models.article import Article
from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.database import select
from newsvec.settings import ServerSettings
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import read_folder
from newsvec.web.server import serving

Query = dict[str, str]
Request = Callable[[Article], tuple[str, Query]]

RANDOM = Random(0)


def facet(article: Article) -> Query:
    """Return one of an article's values as a filter."""
    values = {
        "entity": article.persons + article.organizations + article.locations,
        "theme": article.themes,
        "source": (article.source,),
        "country": article.countries,
        "language": (article.language,),
    }
    name = RANDOM.choice([name for name in values if values[name]])
    return {name: RANDOM.choice(values[name])}


def without(article: Article) -> Query:
    """Return one of an article's values as an exclusion."""
    return {f"not_{name}": value for name, value in facet(article).items()}


def words(article: Article) -> Query:
    """Return one to three words of an article's headline."""
    found = (article.title or article.source).split()
    return {"q": " ".join(RANDOM.sample(found, min(RANDOM.randint(1, 3), len(found))))}


def stories(*filters: Callable[[Article], Query], sort: str | None = None) -> Request:
    """Ask for the story list, in the given order or a random one."""

    def request(article: Article) -> tuple[str, Query]:
        query = {"sort": sort or RANDOM.choice(["rising", "largest", "newest"])}
        return "/api/stories", query | {k: v for f in filters for k, v in f(article).items()}

    return request


REQUESTS: dict[str, Request] = {
    "Stories, rising": stories(sort="rising"),
    "Stories, largest": stories(sort="largest"),
    "Stories, newest": stories(sort="newest"),
    "Stories, one filter": stories(facet),
    "Stories, one exclusion": stories(without),
    "Stories, two filters and an exclusion": stories(facet, facet, without),
    "Stories with given words": stories(words),
    "Search by closeness": lambda article: ("/api/search", words(article)),
    "Search by closeness, filtered": lambda a: ("/api/search", words(a) | facet(a)),
    "More like this": lambda article: ("/api/search", {"like": article.id}),
}


def build(connection: Connection, folder: Path, samples: int) -> list[Article]:
    """Build the catalog, say what that cost, and return a sample of its articles."""
    with closing(Catalog(folder, connection.topics, connection.store)) as catalog:
        began = time.process_time()
        catalog.catch_up()
        seconds = time.process_time() - began
        with catalog.reading() as db:
            [(kept, story_count)] = db.execute(
                "SELECT count(*), count(DISTINCT story) FROM members"
            )
            spread = "SELECT record item FROM articles ORDER BY id LIMIT :samples"
            sample = select(db, Article, spread, {"samples": samples})
    read = sum(connection.topics.end("articles").values())
    size = sum(file.stat().st_size for file in folder.iterdir())
    print(f"The catalog holds {kept:,} articles in {story_count:,} stories.")
    print(f"An article cost {seconds / read * 1e6:.0f} µs of CPU and {size / kept:,.0f} bytes.")
    return sample


def measure(client: httpx.Client, request: Request, sample: list[Article]) -> tuple[str, ...]:
    """Return the first answer's time, then the median and the 95th percentiles of the others."""
    times = []
    for article in sample:
        path, query = request(article)
        wall, cpu = time.perf_counter(), time.process_time()
        client.get(path, params=query).raise_for_status()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    walls, cpus = np.array(times).T * 1000
    figures = (walls[0], *np.percentile(walls[1:], [50, 95]), np.percentile(cpus[1:], 95))
    return tuple(f"{milliseconds:,.0f}" for milliseconds in figures)


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--requests", type=int, default=200, help="of each kind")
    arguments = parser.parse_args()
    connection = read_folder(arguments.data)
    with TemporaryDirectory() as scratch:
        sample = build(connection, Path(scratch, "catalog"), arguments.requests + 1)
        server = ServerSettings(port=0)
        with (
            serving(Connection(connection.topics, connection.store, Path(scratch)), server) as url,
            httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
        ):
            rows = [(name, *measure(client, r, sample)) for name, r in REQUESTS.items()]
    print_table(("Request", "First, ms", "Median, ms", "p95, ms", "p95 of CPU, ms"), rows)


if __name__ == "__main__":
    main()
