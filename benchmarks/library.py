"""Scores and times `newsvec.cluster` and `newsvec.embed`, and prints Markdown for docs/python.md.

    python -m benchmarks.library DATA_FOLDER [--size HEADLINES]...

benchmarks/sets.py says what the folder holds. The timed headlines are the first of
training/rss-2023-titles.parquet.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

import newsvec
from benchmarks.harness import print_table, timed_python
from benchmarks.sets import NAMES, LabelledSet, draws_of
from newsvec.evaluation.metrics import b_cubed
from newsvec.evaluation.pairs import PeriodPairs
from newsvec.models.article import Article

CALLS = ("embed(titles)", "embed(titles, learn=True)", "cluster(titles)")
FEWEST_A_DAY = 50


def days_of(data: LabelledSet) -> list[list[Article]]:
    """Return all the articles of each day that has enough labelled ones."""
    days = defaultdict(list)
    for slot in data.slots:
        days[slot.time.date()] += slot.articles
    return [day for day in days.values() if len(scored(data, day)) >= FEWEST_A_DAY]


def scored(data: LabelledSet, articles: Sequence[Article]) -> dict[int, str]:
    """Return the true stories of the articles that are labelled, and not as reprints, by place."""
    labels = enumerate(data.labels.get(article.id) for article in articles)
    return {place: label.story for place, label in labels if label and not label.reprint}


def largest_stories(data: LabelledSet, day: list[Article], count: int, size: int) -> list[Article]:
    """Return a selection from a day: some articles of each of its largest stories."""
    stories = defaultdict(list)
    for place, story in scored(data, day).items():
        stories[story].append(place)
    chosen = sorted(stories.values(), key=len, reverse=True)[:count]
    return [day[place] for place in sorted(place for story in chosen for place in story[:size])]


def titles(articles: Sequence[Article]) -> list[str]:
    """Return nothing of articles but their headlines."""
    return [article.title for article in articles]


def story_figure(data: LabelledSet, articles: Sequence[Article], labels: np.ndarray) -> float:
    """Return B-cubed F1, where each article is compared with those of its own day."""
    true = scored(data, articles)
    days = [articles[place].time.toordinal() for place in true]
    return b_cubed(labels[list(true)].tolist(), list(true.values()), days).f1


def pair_figure(data: LabelledSet, articles: Sequence[Article], vectors: np.ndarray) -> float:
    """Return the PR-AUC of the cosine."""
    pairs, numbers = PeriodPairs({"vector": (0, vectors.shape[1])}), {}
    for place, story in scored(data, articles).items():
        pairs.add("day", vectors[place], (numbers.setdefault(story, len(numbers)),))
    return pairs.finish().routes["vector"].pr_auc


def figures(data: LabelledSet) -> dict[str, float]:
    """Return each row's figure for one set: the mean of its days, but for the whole articles."""

    def clustered(selections: list[list[Article]]) -> float:
        return fmean(story_figure(data, s, newsvec.cluster(titles(s))) for s in selections)

    def selected(count: int, size: int) -> float:
        return clustered([largest_stories(data, day, count, size) for day in days])

    def embedded(embed: Callable[[list[str]], np.ndarray]) -> float:
        return fmean(pair_figure(data, day, embed(titles(day))) for day in days)

    days, whole = days_of(data), [article for slot in data.slots for article in slot.articles]
    return {
        "B³, whole articles of all days": story_figure(data, whole, newsvec.cluster(whole)),
        "B³, a day's titles": clustered(days),
        "B³, up to 20 titles each of 15 events": selected(15, 20),
        "B³, up to 60 titles of one event": selected(1, 60),
        "B³, up to 3 titles each of 4 events": selected(4, 3),
        "PR-AUC, a day's titles": embedded(newsvec.embed),
        "PR-AUC, with `learn=True`": embedded(lambda each: newsvec.embed(each, learn=True)),
    }


def cost(call: str, headlines: Sequence[str]) -> str:
    """Return the processor time and peak memory of a new process that makes one call."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "titles.txt")
        path.write_text("\n".join(" ".join(each.split()) for each in headlines))
        read = f"titles = open({str(path)!r}).read().splitlines()"
        before = os.times()
        timing = timed_python("-c", f"import newsvec; {read}; newsvec.{call}")
    seconds = sum(os.times()[2:4]) - sum(before[2:4])  # of children, in user and system code
    return f"{seconds:.1f} s, {timing.peak_bytes / 1e6:,.0f} MB"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 10_000, 200_000))
def main(folder: Path, sizes: tuple[int, ...]) -> None:
    """Print the table of quality, and that of cost."""
    sets = [figures(draws_of(name, folder, seeds=1)[0]) for name in NAMES]
    print_table(("", *NAMES), [(row, *(f"{s[row]:.2f}" for s in sets)) for row in sets[0]])
    headlines = pd.read_parquet(folder / "training/rss-2023-titles.parquet").title.tolist()
    print_table(
        ("Headlines", *(f"`{call}`" for call in CALLS)),
        [(f"{size:,}", *(cost(call, headlines[:size]) for call in CALLS)) for size in sizes],
    )


if __name__ == "__main__":
    main()
