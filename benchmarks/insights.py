"""Measures bursts, topics, suggested entities and the map, for docs/insights.md.

python -m benchmarks.insights generated
python -m benchmarks.insights suggestions GKG_FILE...
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import cast

import click
import numpy as np
from msgspec.structs import replace
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import print_table
from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.insights.names import entities_of, every_name, is_variant, name_key, short_name
from newsvec.models.insights.topics import TopicModel, subject_vectors
from newsvec.query.news import News
from newsvec.query.topic_model import without_reprints
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.generated import World
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.records import BurstRecord
from newsvec.streams.slot import SLOT_LENGTH, Slot
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.local.pipeline import Pipeline, Step
from newsvec.workers.local.runtime import LocalRuntime

START = datetime(2026, 3, 2, tzinfo=UTC)


def times(slots: int) -> list[datetime]:
    """Return the first slots from `START`."""
    return [START + n * SLOT_LENGTH for n in range(slots)]


def bursts_of(slots: Iterable[Slot]) -> list[BurstRecord]:
    """Run the whole pipeline, which has to find the reprints itself."""
    items = Pipeline(EmptyStore(), PipelineSettings()).run([SlotSource(slots)])
    records = [r for item in items if isinstance(item, Step) for r in item.records["bursts"]]
    return cast(list[BurstRecord], records)


def planted_bursts(seed: int, size: int, at: Sequence[int]) -> list[tuple[int | None, int]]:
    """For each burst, return which of its slots reported it, and in how many groups."""
    moments = tuple(START + n * SLOT_LENGTH for n in at)
    world = World(seed, size, bursts=moments)
    records = bursts_of(map(world.read, times(max(at) + 4)))
    results = []
    for moment in moments:
        _, cast_of = world.burst(moment)
        own = [r for r in records if set(r.names) & {*cast_of.persons, *cast_of.organizations}]
        delay = 1 + (own[0].first_seen - moment) // SLOT_LENGTH if own else None
        results.append((delay, len({record.id for record in own})))
    return results


def false_alarms(seed: int, size: int) -> int:
    """Count the bursts of a day on which no story is large and most articles are reprints."""
    world = World(seed, size, reprint_share=0.6, largest_story=5)
    return len({record.id for record in bursts_of(map(world.read, times(96)))})


def planted_day(seed: int) -> tuple[int, int]:
    """Count the bursts of a day at GDELT's size, and those of its three planted ones."""
    moments = tuple(START + n * SLOT_LENGTH for n in (24, 56, 88))
    world = World(seed, bursts=moments)
    records = bursts_of(map(world.read, times(96)))
    names = {name for record in records for name in record.names}
    casts = (world.burst(moment)[1] for moment in moments)
    found = sum(not names.isdisjoint(cast.persons + cast.organizations) for cast in casts)
    return len({record.id for record in records}), found


def topic_recovery(seed: int, size: int) -> tuple[int, int, float]:
    """Return the planted topics that were found, how many there are, and the mutual information.

    A topic is found if most of its articles are in topics where it is the majority.
    """
    moments, world = times(96)[::8], World(seed, size)
    generated = [each for moment in moments for each in world.slot(moment) if not each.reprint]
    with deployment() as (runtime, connection, _):
        runtime.run([SlotSource(map(world.read, moments))])
        features = Features([each.article for each in generated])
        vectors = subject_vectors(News(connection).model.embed(features))
    found, truth = TopicModel(vectors).assign(vectors)[0], [each.topic for each in generated]
    pairs, sizes = Counter(zip(truth, found, strict=True)), Counter(found)
    held: Counter[str] = Counter()
    for (planted, topic), count in pairs.items():
        held[planted] += count if topic and 2 * count > sizes[topic] else 0
    wanted = Counter(each.topic for each in generated if not each.template)
    recovered = sum(2 * held[planted] > count for planted, count in wanted.items())
    return recovered, len(wanted), float(normalized_mutual_info_score(truth, found))


@contextmanager
def deployment() -> Iterator[tuple[LocalRuntime, Connection, Path]]:
    """Open a data folder that leaves no trace."""
    with TemporaryDirectory() as path, write_folder(Path(path)) as folder:
        yield LocalRuntime(folder, PipelineSettings()), folder, Path(path)


def map_movement(size: int, slots: int) -> tuple[float, float]:
    """Return how far the median story moves with one more slot, resumed and drawn afresh.

    Both are shares of the map's width.
    """
    world = World(0, size)
    with deployment() as (runtime, connection, path):
        maps = []
        for moments, starts in ((times(slots), [False]), (times(slots + 1)[-1:], [False, True])):
            runtime.run([SlotSource(map(world.read, moments))])
            for afresh in starts:
                if afresh:
                    shutil.rmtree(path / "insights")
                drawn = News(connection).map()
                maps.append({point.id: complex(point.x, point.y) for point in drawn.stories})
    before, *after = maps
    width = np.ptp([place.real for place in before.values()])
    resumed, afresh = (
        np.median([abs(m[id] - before[id]) for id in m if id in before]) for m in after
    )
    return float(resumed / width), float(afresh / width)


def hide(article: Article, key: str) -> Article:
    """Take a name out of an article: from its lists with its variants, its headline and its URL."""
    words = re.compile("|".join(rf"\b{re.escape(word)}\b" for word in key.split()), re.IGNORECASE)
    lists = {
        field: tuple(
            n for n in getattr(article, field) if not is_variant(key, name_key(short_name(n)))
        )
        for field in ("persons", "organizations", "names", "locations")
    }
    return replace(
        article, **lists, title=words.sub("", article.title), url=words.sub("", article.url)
    )


def suggestion_recall(paths: Sequence[Path], seed: int = 0) -> tuple[int, float, float]:
    """Hide one entity of each article at once. Return the articles, and two recalls at 10.

    The first is newsvec's. The second is that of the commonest entities that the article lacks.
    Reprints are left out, since one would give its original away.
    """
    rng = Random(seed)
    whole = without_reprints([article for slot in read_slots(paths) for article in slot.articles])
    hidden = {a.id: rng.choice(list(own)) for a in whole if len(own := entities_of(a)) > 1}
    articles = {a.id: hide(a, hidden[a.id]) if a.id in hidden else a for a in whole}
    counts = Counter(key for article in articles.values() for key in entities_of(article))
    commonest = [key for key, _ in counts.most_common(100)]
    ours = popular = 0
    with deployment() as (runtime, connection, _):
        slot = Slot(origin="files", time=whole[0].time, articles=list(articles.values()))
        runtime.run([SlotSource([slot])])
        news = News(connection)
        for id, key in hidden.items():
            suggested = news.article_entities(id).suggested
            ours += key in [name_key(each.name) for each in suggested]
            named = every_name(articles[id])
            popular += (
                key in [k for k in commonest if not any(is_variant(k, n) for n in named)][:10]
            )
    return len(hidden), ours / len(hidden), popular / len(hidden)


@click.group()
def main() -> None:
    """Measure the insights."""


@main.command()
def generated() -> None:
    """Check what is planted in generated news."""
    planted = [r for seed in range(3) for r in planted_bursts(seed, 400, range(8, 33, 8))]
    rows = [
        ("Planted bursts, by the slot that reported them", Counter(d for d, _ in planted)),
        ("Planted bursts, by the groups that had their names", Counter(n for _, n in planted)),
        ("False alarms on each quiet day", [false_alarms(seed, 600) for seed in range(2)]),
        ("Topics found, planted, and NMI", [topic_recovery(seed, 400) for seed in range(3)]),
        ("The map's movement, resumed and afresh", map_movement(250, 16)),
        ("A day at GDELT's size: bursts, and planted ones of 3", planted_day(0)),
    ]
    print_table(("Generated news", "Result"), [(label, str(value)) for label, value in rows])


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def suggestions(paths: tuple[Path, ...]) -> None:
    """Score suggested entities on each GKG file."""
    rows: list[tuple[str, ...]] = []
    for path in paths:
        articles, ours, popular = suggestion_recall([path])
        rows.append((path.name, str(articles), f"{ours:.3f}", f"{popular:.3f}"))
    print_table(("File", "Articles", "Recall at 10", "By popularity"), rows)


if __name__ == "__main__":
    main()
