"""Scores newsvec and its peers on the labelled sets, and prints Markdown for docs/quality.md.

    python -m benchmarks.quality DATA_FOLDER [--set NAME]... [--peer NAME]... [--no-peers]

benchmarks/sets.py says what the folder holds. A peer's stories are scored at the threshold that is
best on each set, and newsvec's with its default settings.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import peers
from benchmarks.harness import print_table
from benchmarks.sets import NAMES, LabelledSet, draws_of
from newsvec.evaluation.metrics import b_cubed
from newsvec.evaluation.pairs import PeriodPairs
from newsvec.evaluation.scoring import Evaluation, evaluate_labels
from newsvec.models.arrays import Floats
from newsvec.models.article import Article
from newsvec.settings import PipelineSettings
from newsvec.workers.logs import configure_logs

PEERS = ("TF-IDF", peers.MINILM, "paraphrase-multilingual-MiniLM-L12-v2", "all-mpnet-base-v2")
THRESHOLDS = np.arange(0.1, 0.9, 0.05)
MATCH_FIGURES = (
    ("Published", "published", ",.0f"),
    ("Precision", "precision", ".3f"),
    ("Recall of pairs", "recall", ".3f"),
    ("Recall of articles", "article_recall", ".3f"),
    ("Calibration error", "calibration_error", ".3f"),
)

Figures = tuple[float, ...]
"""PR-AUC and, where there are stories, B-cubed F1."""


def tf_idf(articles: Sequence[Article], among: Iterable[Article]) -> Floats:
    """Weigh title words, whole entities and themes by their frequency `among` the whole set."""

    def terms(article: Article) -> list[str]:
        words = re.findall(r"\w\w+", article.title)
        return [term.lower() for term in (*words, *peers.entities(article), *article.themes)]

    vectors = TfidfVectorizer(analyzer=terms, dtype=np.float32).fit(among).transform(articles)
    return np.asarray(vectors[:, np.unique(vectors.indices)].toarray())


def nearest_centroid(similar: Floats, threshold: float) -> list[int]:
    """Form stories in one pass over cosines: an article joins the nearest that is near enough."""
    stories = np.zeros(len(similar), int)
    squared_lengths = np.zeros(len(similar))  # of each story's sum of vectors
    for n in range(len(similar)):
        dots = np.bincount(stories[:n], similar[n, :n], minlength=n + 1)
        cosines = dots / np.sqrt(np.maximum(squared_lengths[: n + 1], 1e-12))
        stories[n] = story = cosines.argmax() if cosines.max() >= threshold else n
        squared_lengths[story] += 2 * dots[story] + similar[n, n]
    return list(stories.tolist())


def score_peer(peer: str, data: LabelledSet) -> Figures:
    """Score a peer on the articles, and by the figures, that newsvec is scored on."""
    everything = {a.id: a for slot in data.slots for a in slot.articles}.values()
    articles = [a for a in everything if a.id in data.labels and not data.labels[a.id].reprint]
    if peer == "TF-IDF":
        vectors = tf_idf(articles, everything)
    else:
        vectors = peers.on_torch(peer)(peers.texts_of(articles))
    true = np.unique([data.labels[a.id].story for a in articles], return_inverse=True)[1].tolist()
    days = [article.time.date().isoformat() for article in articles]

    pairs = PeriodPairs({"vector": (0, vectors.shape[1])})
    for day, vector, story in zip(days, vectors, true, strict=True):
        pairs.add(day, vector, (story,))
    found: dict[float, list[int]] = {threshold: [] for threshold in THRESHOLDS}
    for _, rows in groupby(range(len(days)), days.__getitem__):
        block = vectors[list(rows)]
        similar = block @ block.T
        for threshold, stories in found.items():
            stories += nearest_centroid(similar, threshold)
    best = max(b_cubed(stories, true, days).f1 for stories in found.values())
    return pairs.finish().routes["vector"].pr_auc, best


def own_figures(evaluation: Evaluation, route: str) -> Figures:
    """Return newsvec's figures. Only the whole vector has stories."""
    assert evaluation.stories
    pr_auc = evaluation.pairs["day"].routes[route].pr_auc
    return (pr_auc, evaluation.stories.f1) if route == "vector" else (pr_auc,)


def mean_of(figures: Iterable[Figures]) -> Figures:
    """Return the mean of each figure."""
    return tuple(map(fmean, zip(*figures, strict=True)))


def row_of(name: str, sets: Iterable[Iterable[Figures]]) -> tuple[str, ...]:
    """Return one method's figures on each set, as the mean of its draws, and on them all."""
    means = list(map(mean_of, sets))
    return name, *(" / ".join(f"{f:.3f}" for f in each) for each in [*means, mean_of(means)])


def match_figure(draws: Iterable[Evaluation], figure: str, form: str) -> str:
    """Return the mean of a figure of the matches."""
    values = [getattr(evaluation.matches, figure) for evaluation in draws]
    return "-" if None in values else format(fmean(values), form)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--set", "names", type=click.Choice(NAMES), multiple=True, default=NAMES)
@click.option("--peer", "chosen", type=click.Choice(PEERS), multiple=True, default=PEERS[:2])
@click.option("--no-peers", is_flag=True, help="Score newsvec alone.")
@click.option("--seeds", default=4, show_default=True, help="How often a set is thinned.")
def main(
    folder: Path, names: tuple[str, ...], chosen: tuple[str, ...], no_peers: bool, seeds: int
) -> None:
    """Print the two tables."""
    configure_logs()
    sets = [draws_of(name, folder, seeds) for name in names]
    own = [[evaluate_labels(*data, PipelineSettings()) for data in draws] for draws in sets]
    rows = [
        row_of(title, ([own_figures(each, route) for each in draws] for draws in own))
        for title, route in (("newsvec", "vector"), ("Its verbatim part", "verbatim"))
    ]
    for peer in () if no_peers else chosen:
        rows.append(row_of(peer, ([score_peer(peer, data) for data in draws] for draws in sets)))
    print_table(("PR-AUC / B³", *names, "Mean"), rows)

    rows = [
        (title, *(match_figure(draws, figure, form) for draws in own))
        for title, figure, form in MATCH_FIGURES
    ]
    print_table(("newsvec's matches", *names), rows)


if __name__ == "__main__":
    main()
