"""What the API's answers cost, what its catalog costs to build, and how it bears 50 clients.

    python -m benchmarks.web DATA

DATA is a data folder, which is only read: the catalog is built in a temporary folder. Requests go
over HTTP, with words, names and ids drawn from the folder's own articles, so common values come as
often as they do in the news. CPU time is that of the server and the client together.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.harness import print_table
from newsvec.models.article import Article
from newsvec.models.insights.names import entities_of
from newsvec.query.catalog.articles import headline
from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.database import select
from newsvec.settings import ServerSettings
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import read_folder
from newsvec.threads import tune_process
from newsvec.web.server import serving

Query = dict[str, str]
Request = Callable[[Article], httpx.Request]

RANDOM = Random(0)
STORY_OF: dict[str, str] = {}
CLIENTS = 50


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


def order(_: Article) -> Query:
    """Return any order of the story list."""
    return {"sort": RANDOM.choice(["rising", "largest", "newest"])}


def name(article: Article) -> str:
    """Return one of an article's names."""
    return RANDOM.choice([*entities_of(article).values()] or [article.source])


def get(path: str, *filters: Callable[[Article], Query]) -> Request:
    """Ask for a path, in which `{id}` is an article's id and `{story}` its story's."""
    return lambda a: httpx.Request(
        "GET",
        path.format(id=a.id, story=STORY_OF[a.id]),
        params={key: value for each in filters for key, value in each(a).items()},
    )


def post(path: str, body: Callable[[Article], object]) -> Request:
    """Send JSON."""
    return lambda article: httpx.Request("POST", path, json=body(article))


REQUESTS: dict[str, Request] = {
    "Stories": get("/api/stories", order),
    "Stories, two filters and an exclusion": get("/api/stories", order, facet, facet, without),
    "Stories with given words": get("/api/stories", order, words),
    "Coverage, one filter": get("/api/coverage", facet),
    "A story": get("/api/stories/{story}"),
    "Its articles": get("/api/stories/{story}/articles"),
    "An article's matches": get("/api/articles/{id}/matches"),
    "Atom, one filter": get("/feed.atom", facet),
    "1,000 records of `matches`": get("/api/records/matches"),
    "Status": get("/api/status"),
    "Search by closeness": get("/api/search", words),
    "Search by closeness, filtered": get("/api/search", words, facet),
    "More like this": get("/api/search", lambda article: {"like": article.id}),
    "Related stories": get("/api/stories/{story}/related"),
    "An article's suggested entities": get("/api/articles/{id}/entities"),
    "Embed and match an article": post("/api/embed", lambda a: {"title": a.title or a.url}),
    "Trends": get("/api/trends"),
    "Topics": get("/api/topics"),
    "The map": get("/api/map"),
    "A filter's suggestions": get(
        "/api/suggestions", lambda a: {"facet": "entity", "text": name(a)[:4]}
    ),
    "An entity": get("/api/entities", lambda article: {"name": name(article)}),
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
            sample = select(db, Article, spread, samples=samples)
            STORY_OF.update((each.id, headline(db, each.id).story) for each in sample)
    read = sum(connection.topics.end("articles").values())
    size = sum(file.stat().st_size for file in folder.iterdir())
    print(f"The catalog holds {kept:,} articles in {story_count:,} stories.")
    print(f"An article cost {seconds / read * 1e6:.0f} µs of CPU and {size / kept:,.0f} bytes.")
    return sample


def ask(client: httpx.Client, request: httpx.Request) -> tuple[float, float]:
    """Return the milliseconds that an answer took, by the clock and of the process's CPU."""
    request.url = client.base_url.join(request.url)
    request.headers["Host"] = request.url.netloc.decode()
    wall, cpu = time.perf_counter(), time.process_time()
    client.send(request).raise_for_status()
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def measure(client: httpx.Client, request: Request, sample: list[Article]) -> list[str]:
    """Return the first answer's CPU time, and the median and the 95th percentile of the others'."""
    first, *others = (ask(client, request(article))[1] for article in sample)
    return [f"{each:,.0f}" for each in (first, *np.percentile(others, [50, 95]))]


def crowd(client: httpx.Client, sample: list[Article]) -> dict[str, float]:
    """Have many clients each make four requests of any kind. Return each kind's longest wait."""
    kinds = RANDOM.choices(list(REQUESTS), k=4 * CLIENTS)
    requests = [REQUESTS[kind](RANDOM.choice(sample)) for kind in kinds]
    with ThreadPoolExecutor(CLIENTS) as pool:
        waits = [wall for wall, _ in pool.map(partial(ask, client), requests)]
    return {kind: wait for wait, kind in sorted(zip(waits, kinds, strict=True))}


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--requests", type=int, default=30, help="of each kind")
    arguments = parser.parse_args()
    tune_process()  # as `newsvec serve` does
    connection = read_folder(arguments.data)
    with TemporaryDirectory() as scratch:
        sample = build(connection, Path(scratch, "catalog"), 2 * arguments.requests)
        server = ServerSettings(port=0)
        with (
            serving(Connection(connection.topics, connection.store, Path(scratch)), server) as url,
            httpx.Client(base_url=url, timeout=300, trust_env=False) as client,
        ):
            costs = {kind: measure(client, each, sample[::2]) for kind, each in REQUESTS.items()}
            waits = crowd(client, sample[1::2])
    rows = [(kind, *cost, f"{waits.get(kind, 0):,.0f}") for kind, cost in costs.items()]
    print_table(
        ("Milliseconds", "First, CPU", "Median, CPU", "p95, CPU", "Longest wait in a crowd"), rows
    )


if __name__ == "__main__":
    main()
