"""The period's GloVe vectors, and how they are pooled into an article's gist.

The recipe is that of Ishlach, Ben-David, Fire and Rokach (arXiv 2405.13071): GloVe, then SIF
(Arora, Liang and Ma, 2017) beside a Siamese network.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from newsvec.models.arrays import (
    Arrays,
    Floats,
    Ints,
    dot,
    kernel,
    lean_kernel,
    length_of,
    prefetch,
)
from newsvec.models.features.terms import Terms
from newsvec.models.gist.glove import (
    CELL_SCALE,
    TERMS_AN_ARTICLE,
    VOCABULARY,
    Leading,
    Vocabulary,
    leading_terms,
    prefetch_vector,
    step_of,
)
from newsvec.models.pretrained import Pretrained
from newsvec.models.static import WIDTH
from newsvec.models.tally import all_counts, count_at, find_row, prefetch_row
from newsvec.models.verbatim import TERM_MEASURES, VerbatimVectors, Weights

SIF_WIDTH = 64
DIM = SIF_WIDTH + WIDTH
PARTS = {"sif": (0, SIF_WIDTH), "siamese": (SIF_WIDTH, DIM)}
SIF_SHARE = 0.05
"""SIF's part in the cosine of two gists. The head has the rest."""
NAME_BYTES = 48

CONTEXT_MEASURES = ("agreement", "coherence", "evidence", "support", "strength", "breadth")
"""What the head is told of a GloVe vector, before `BORROWED` from the term's own measures."""
AGREEMENT, COHERENCE, EVIDENCE, SUPPORT, STRENGTH, BREADTH = range(len(CONTEXT_MEASURES))
BORROWED = tuple(map(TERM_MEASURES.index, ("name", "place", "phrase", "rarity", "originality")))

ARTICLE_MEASURES = ("context", "support", "coherence", "agreement", "stream")
"""How much context an article has, how many sources stand behind that, how well it agrees with
itself and with the article, and how large the stream has lately been."""

_LOG_STREAM_SIZES = np.log([30, 3000])
_SIF_A = 20.0  # the count at which a term's weight is halved


class Contexts(NamedTuple):
    """The GloVe vectors of the leading terms of n articles, and their weights' inputs.

    Attributes:
        rows: Each one's row of the vocabulary, or -1: (n, TERMS_AN_ARTICLE).
        scales: The factor that normalises that row's int8 vector, or 0.
        measures: (n, TERMS_AN_ARTICLE, `CONTEXT_MEASURES` and `BORROWED`).
        sif: Each one's weight in SIF: (n, TERMS_AN_ARTICLE).
    """

    rows: Ints
    scales: Floats
    measures: Floats
    sif: Floats


@dataclass(frozen=True)
class GistVectors:
    """The gist route's view of n articles.

    Attributes:
        vectors: (n, DIM), of unit length, or zeros for an article without terms.
        measures: (n, `ARTICLE_MEASURES`).
    """

    vectors: Floats
    measures: Floats


@dataclass
class GistSpace:
    """One version of the gist model. Only a `GistLearner` changes it.

    Attributes:
        names: Each row's term in UTF-8, such as b"person:ada lovelace": uint8, (rows, NAME_BYTES).
        clock: How many half-lives of stream time have passed.
        articles: How many it has learned from, decayed by that clock.
    """

    vocabulary: Vocabulary
    names: Ints
    clock: float = 0.0
    articles: float = 0.0

    @classmethod
    def empty(cls) -> Self:
        return cls(Vocabulary.empty(), np.zeros((VOCABULARY, NAME_BYTES), np.uint8))

    @property
    def stream_size(self) -> float:
        """The recent articles on a log scale, from -1 to 1. It is clipped to that range."""
        return float(np.interp(np.log1p(self.articles), _LOG_STREAM_SIZES, (-1, 1)))

    def embed(
        self, terms: Terms, weights: Weights, verbatim: VerbatimVectors, model: Pretrained
    ) -> GistVectors:
        """Pool each article's GloVe vectors. Rows are independent of the batch, bit for bit.

        The head weighs a vector by the evidence behind it and by how well it suits the article.
        The article's own vector is always in the pool, and is all of it when nothing is known.
        """
        own = folded(verbatim)
        contexts = self.contexts(terms, weights, leading_terms(terms, weights, model.table), own)
        inputs = contexts.measures.reshape(-1, contexts.measures.shape[2])
        logits = model.networks.attention.apply(inputs).reshape(contexts.sif.shape)
        vectors = np.zeros((len(terms), DIM), np.float32)
        measures = np.full((len(terms), len(ARTICLE_MEASURES)), self.stream_size, np.float32)
        _pool(contexts, self.vocabulary.directions, logits, own, vectors, measures)
        return GistVectors(vectors, measures)

    def contexts(self, terms: Terms, weights: Weights, leading: Leading, own: Floats) -> Contexts:
        """Look up the `leading` terms of some articles, whose `folded` vectors are `own`."""
        shape = leading.entries.shape
        contexts = Contexts(
            np.empty(shape, np.int64),
            np.zeros(shape, np.float32),
            np.zeros((*shape, len(CONTEXT_MEASURES) + len(BORROWED)), np.float32),
            np.zeros(shape, np.float32),
        )
        keys, vocabulary = terms.entries.keys, self.vocabulary
        _look_up(leading, keys, weights.measures, own, vocabulary, self.clock, contexts)
        return contexts

    def term_vectors(self, most: int) -> tuple[list[str], Ints, Floats]:
        """Return the names, int8 directions and counts of the commonest terms, in that order."""
        counts = all_counts(self.vocabulary.tally, self.clock)
        rows = np.flatnonzero(counts)
        rows = rows[np.argsort(-counts[rows], kind="stable")[:most]]
        names = self.names[rows].view(f"S{NAME_BYTES}").ravel().tolist()
        directions = self.vocabulary.directions[rows]
        articles = counts[rows] * TERMS_AN_ARTICLE**0.5  # each adds about so small a strength
        return [name.decode(errors="ignore") for name in names], directions, articles

    def arrays(self) -> Arrays:
        """Return the state. The arrays are the space's own, and change as it learns."""
        totals = np.array([self.clock, self.articles])
        return self.vocabulary._asdict() | {"names": self.names, "totals": totals}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Wrap what `arrays` returned, without copying."""
        vocabulary = Vocabulary(*(arrays[name] for name in Vocabulary._fields))
        return cls(vocabulary, arrays["names"], *arrays["totals"].tolist())


def folded(verbatim: VerbatimVectors) -> Floats:
    """Project verbatim vectors to GloVe's width, by folding the words part onto the meaning."""
    vectors = verbatim.meaning.copy()
    _fold(verbatim.words, vectors)
    return vectors


@lean_kernel
def _fold(words: Floats, vectors: Floats) -> None:
    for article, vector in enumerate(vectors):
        for start in range(0, words.shape[1], WIDTH):
            part = words[article, start : start + WIDTH]
            for at in range(len(part)):
                vector[at] += part[at]
        _scale_to(vector, 1)


@lean_kernel
def _scale_to(vector: Floats, length: float) -> None:
    scale = np.float32(length) / length_of(vector)
    for at in range(len(vector)):
        vector[at] *= scale


@lean_kernel
def _look_up(
    leading: Leading, keys: Ints, of_terms: Floats, own: Floats,
    vocabulary: Vocabulary, clock: float, contexts: Contexts,
) -> None:  # fmt: skip
    """Make a pass for each table, prefetching a few terms ahead."""
    entries, rows = leading.entries, contexts.rows
    for article, place in np.ndindex(entries.shape):
        ahead = entries[min(article + 1, len(entries) - 1), place]
        if ahead >= 0:
            prefetch_row(vocabulary.tally, keys[ahead])
        entry = int(entries[article, place])
        rows[article, place] = find_row(vocabulary.tally, keys[entry]) if entry >= 0 else -1
    for article, place in np.ndindex(entries.shape):
        following = min(article + 1, len(entries) - 1)
        prefetch_vector(vocabulary, rows[following, place])
        prefetch(of_terms, entries[following, place] * of_terms.shape[1] + BORROWED[0])
        prefetch(of_terms, entries[following, place] * of_terms.shape[1] + BORROWED[-1])
        if rows[article, place] >= 0:
            _measure(article, place, leading, of_terms, own, vocabulary, clock, contexts)


@lean_kernel
def _measure(
    article: int, place: int, leading: Leading, of_terms: Floats, own: Floats,
    vocabulary: Vocabulary, clock: float, contexts: Contexts,
) -> None:  # fmt: skip
    row, strength = contexts.rows[article, place], leading.strengths[article, place]
    squares = along = np.float32(0)
    for at in range(WIDTH):
        value = np.float32(vocabulary.directions[row, at])
        squares += value * value
        along += value * own[article, at]
    step, total = step_of(vocabulary, row, clock), count_at(vocabulary.tally, row, clock) + 1e-9
    length = np.sqrt(step * step * squares + np.float32(1e-20))
    if not length + total < np.inf:
        return
    count = total / strength  # in articles that make as much of the term as this one does
    measures = contexts.measures[article, place]
    measures[AGREEMENT] = along * step / length
    measures[COHERENCE] = min(float(length) / (CELL_SCALE * total), 1.0)
    measures[EVIDENCE] = max(1 - 1 / count, 0)
    measures[SUPPORT] = count / (count + 8)
    measures[STRENGTH] = np.log(strength / 0.3)
    measures[BREADTH] = min(length / np.log(1 + CELL_SCALE * total), 3) / 2
    for at, column in enumerate(BORROWED):
        measures[len(CONTEXT_MEASURES) + at] = of_terms[leading.entries[article, place], column]
    contexts.scales[article, place] = step / length
    contexts.sif[article, place] = strength * _SIF_A / (_SIF_A + count)


@kernel
def _pool(
    contexts: Contexts, directions: Ints, logits: Floats, own: Floats,
    vectors: Floats, measures: Floats,
) -> None:  # fmt: skip
    plain = np.empty(WIDTH, np.float32)
    for article in range(len(own)):
        sif, pooled = vectors[article, :SIF_WIDTH], vectors[article, SIF_WIDTH:]
        for at in range(WIDTH):
            pooled[at], plain[at] = own[article, at], own[article, at] / np.float32(100)
        total = support = np.float32(0)
        for place in range(TERMS_AN_ARTICLE):
            attention = np.exp(min(logits[article, place], np.float32(8)))
            weight = attention * contexts.measures[article, place, EVIDENCE]
            total += weight
            support += weight * contexts.measures[article, place, SUPPORT]
            row, scale = max(contexts.rows[article, place], 0), contexts.scales[article, place]
            in_head, in_sif = scale * weight, scale * contexts.sif[article, place]
            for at in range(WIDTH):
                pooled[at] += in_head * np.float32(directions[row, at])
                plain[at] += in_sif * np.float32(directions[row, at])
        for start in range(0, WIDTH, SIF_WIDTH):
            for at in range(SIF_WIDTH):
                sif[at] += plain[start + at]
        length = np.sqrt(dot(pooled, pooled) + np.float32(1e-12))
        measures[article, 0], measures[article, 1] = total / (total + 3), support / (total + 1)
        measures[article, 2] = length / (total + 1)
        measures[article, 3] = dot(pooled, own[article]) / length
        _scale_to(sif, SIF_SHARE**0.5)
        _scale_to(pooled, (1 - SIF_SHARE) ** 0.5)
