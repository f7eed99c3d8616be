"""Scores newsvec, TF-IDF and MiniLM on the labelled sets, and prints Markdown for docs/quality.md.

    python -m benchmarks.quality DATA_FOLDER [--no-peers]

The folder holds stories/NAME.labels.tsv, beside stories/NAME.jsonl or, for a set named gkg-STAMP,
gdelt/slots/STAMP.*.zip. The peers need the `bench` dependency group.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import minilm
from benchmarks.harness import print_table
from newsvec.models.arrays import Floats
from newsvec.models.article import Article
from newsvec.models.evaluation.clusters import b_cubed
from newsvec.models.evaluation.periods import PeriodPairs
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.labels import Label, read_labels
from newsvec.streams.inputs.files.reader import read_slots
from newsvec.streams.slot import Slot
from newsvec.workers.evaluation.scoring import Evaluation, evaluate_labels
from newsvec.workers.logs import configure_logs


class LabelledSet(NamedTuple):
    """Articles in order of arrival, and their labels by article id."""

    name: str
    slots: list[Slot]
    labels: Mapping[str, Label]


class Peer(NamedTuple):
    """Another way to embed, with its best story thresholds for GKG rows and for bare headlines."""

    name: str
    embed: Callable[[Sequence[Article]], Floats | sparse.csr_matrix]
    gkg_threshold: float
    headline_threshold: float


Figures = tuple[float, float]
"""PR-AUC and B-cubed F1."""


def labelled_sets(folder: Path) -> Iterator[LabelledSet]:
    """Read every set that has a labels file."""
    for labels in sorted(folder.glob("stories/*.labels.tsv")):
        name = labels.name.removesuffix(".labels.tsv")
        paths = [
            *folder.glob(f"stories/{name}.jsonl"),
            *folder.glob(f"gdelt/slots/{name.removeprefix('gkg-')}.*.zip"),
        ]
        yield LabelledSet(name, list(read_slots(paths)), read_labels(labels))


def tf_idf(articles: Sequence[Article]) -> sparse.csr_matrix:
    """Weigh title words, whole entities and themes by their frequency in the whole set."""

    def terms(article: Article) -> list[str]:
        words = re.findall(r"\w\w+", article.title)
        return [term.lower() for term in (*words, *minilm.entities(article), *article.themes)]

    return TfidfVectorizer(analyzer=terms).fit_transform(articles)


def mini_lm(articles: Sequence[Article]) -> Floats:
    """Encode the title and the first ten entities with all-MiniLM-L6-v2."""
    return minilm.on_torch()(minilm.texts_of(articles))


PEERS = (Peer("TF-IDF", tf_idf, 0.4, 0.15), Peer("all-MiniLM-L6-v2", mini_lm, 0.7, 0.4))


def nearest_centroid(vectors: Floats, threshold: float) -> list[int]:
    """Form stories in one pass: an article joins the nearest, if that is near enough."""
    similar = vectors @ vectors.T
    stories = np.zeros(len(vectors), int)
    squared_lengths = np.zeros(len(vectors))  # of each story's sum of vectors
    for n in range(len(vectors)):
        dots = np.bincount(stories[:n], similar[n, :n], minlength=n + 1)
        cosines = dots / np.sqrt(np.maximum(squared_lengths[: n + 1], 1e-12))
        stories[n] = story = cosines.argmax() if cosines.max() >= threshold else n
        squared_lengths[story] += 2 * dots[story] + similar[n, n]
    return list(stories.tolist())


def score_peer(peer: Peer, data: LabelledSet) -> Figures:
    """Score a peer on the articles, and by the figures, that newsvec is scored on."""
    articles = list({a.id: a for slot in data.slots for a in slot.articles}.values())
    vectors = peer.embed(articles)
    threshold = peer.gkg_threshold if any(a.themes for a in articles) else peer.headline_threshold
    labels = {n: data.labels[a.id] for n, a in enumerate(articles) if a.id in data.labels}
    rows = [n for n, label in labels.items() if not label.reprint]
    true = np.unique([labels[n].story for n in rows], return_inverse=True)[1].tolist()
    days = [articles[n].time.date().isoformat() for n in rows]

    pairs, found = PeriodPairs({"vector": (0, vectors.shape[1])}), []
    for day, places in groupby(range(len(rows)), days.__getitem__):
        held = list(places)
        block = vectors[[rows[at] for at in held]]
        block = block.toarray() if isinstance(block, sparse.csr_matrix) else block
        found += nearest_centroid(block, threshold)
        for at, vector in zip(held, block, strict=True):
            pairs.add(day, vector, (true[at],))
    return pairs.finish().routes["vector"].pr_auc, b_cubed(found, true, days).f1


def own_figures(evaluation: Evaluation) -> Figures:
    """Return newsvec's two figures."""
    assert evaluation.stories
    return evaluation.pairs["day"].routes["vector"].pr_auc, evaluation.stories.f1


def row_of(name: str, figures: list[Figures]) -> tuple[str, ...]:
    """Return one method's figures on each set, and their mean."""
    mean = tuple(map(fmean, zip(*figures, strict=True)))
    return (name, *(f"{pr_auc:.3f} / {b3:.3f}" for pr_auc, b3 in [*figures, mean]))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--peers/--no-peers", default=True, help="Score TF-IDF and MiniLM too.")
def main(folder: Path, peers: bool) -> None:
    """Print the two tables."""
    configure_logs()
    sets = list(labelled_sets(folder))
    if not sets:
        raise click.ClickException(f"{folder} has no stories/NAME.labels.tsv.")
    evaluations = [evaluate_labels(data.slots, data.labels, PipelineSettings()) for data in sets]
    names = [data.name for data in sets]

    rows = [row_of("newsvec", [own_figures(evaluation) for evaluation in evaluations])]
    for peer in PEERS if peers else ():
        rows.append(row_of(peer.name, [score_peer(peer, data) for data in sets]))
    print_table(("PR-AUC / B³", *names, "Mean"), rows)

    rows = []
    for title, figure, form in (
        ("Published", "published", ","),
        ("Precision", "precision", ".3f"),
        ("Recall of pairs", "recall", ".3f"),
        ("Recall of articles", "article_recall", ".3f"),
        ("Calibration error", "calibration_error", ".3f"),
    ):
        values = [getattr(evaluation.matches, figure) for evaluation in evaluations]
        rows.append((title, *("-" if value is None else format(value, form) for value in values)))
    print_table(("newsvec's matches", *names), rows)


if __name__ == "__main__":
    main()
