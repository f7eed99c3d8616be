"""The period's GloVe vectors, and how they are pooled into an article's gist.

The recipe is that of Ishlach, Ben-David, Fire and Rokach (arXiv 2405.13071): GloVe, then SIF
(Arora, Liang and Ma, 2017) beside a Siamese network.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from newsvec.models.arrays import Arrays, Floats, Ints, kernel, unit_rows
from newsvec.models.features.terms import Terms
from newsvec.models.gist.glove import (
    CELL_SCALE,
    TERMS_AN_ARTICLE,
    VOCABULARY,
    Leading,
    Vocabulary,
    leading_terms,
    read_vector,
)
from newsvec.models.pretrained import Pretrained
from newsvec.models.static import WIDTH
from newsvec.models.tally import all_counts, count_at, find_row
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
BORROWED = [TERM_MEASURES.index(m) for m in ("name", "place", "phrase", "rarity", "originality")]

ARTICLE_MEASURES = ("context", "support", "coherence", "agreement", "stream")
"""How much context an article has, how many sources stand behind that, how well it agrees with
itself and with the article, and how large the stream has lately been."""

_STREAM_SIZES = (30, 3000)
_SIF_A = 20.0  # the count at which a term's weight is halved


class Contexts(NamedTuple):
    """What the period has taught of the leading terms of n articles.

    Attributes:
        vectors: Each one's GloVe vector, of unit length, or zeros: (n, TERMS_AN_ARTICLE, WIDTH).
        measures: (n, TERMS_AN_ARTICLE, `CONTEXT_MEASURES` and `BORROWED`).
        sif: Each one's weight in SIF: (n, TERMS_AN_ARTICLE).
    """

    vectors: Floats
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
        articles: How many it has learned from, faded by that clock.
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
        """The recent articles on a log scale, from -1 to 1. Nothing is known beyond those."""
        return float(np.interp(np.log1p(self.articles), np.log(_STREAM_SIZES), (-1, 1)))

    def embed(
        self, terms: Terms, weights: Weights, verbatim: VerbatimVectors, model: Pretrained
    ) -> GistVectors:
        """Pool each article's GloVe vectors. No bit of a row depends on the rest of the batch.

        The head weighs a vector by the evidence behind it and by how well it suits the article.
        The article's own vector is always in the pool, and is all of it when nothing is known.
        """
        own = folded(verbatim)
        leading = leading_terms(terms, weights, model.table)
        vectors = np.zeros((len(terms), DIM), np.float32)
        measures = np.zeros((len(terms), len(ARTICLE_MEASURES)), np.float32)
        for start in range(0, len(terms), 256):  # contexts take 16 kB an article
            rows = slice(start, start + 256)
            some = Leading(leading.entries[rows], leading.strengths[rows])
            contexts = self.contexts(terms, weights, some, own[rows])
            logits = model.networks.attention.apply(
                contexts.measures.reshape(contexts.sif.size, -1)
            )
            attention = np.exp(logits.clip(max=8)).reshape(contexts.sif.shape)
            _pool(contexts, attention, own[rows], vectors[rows], measures[rows])
        measures[:, -1] = self.stream_size
        sif, siamese = unit_rows(vectors[:, :SIF_WIDTH]), unit_rows(vectors[:, SIF_WIDTH:])
        both = np.hstack([sif * SIF_SHARE**0.5, siamese * (1 - SIF_SHARE) ** 0.5])
        return GistVectors(both, measures)

    def contexts(self, terms: Terms, weights: Weights, leading: Leading, own: Floats) -> Contexts:
        """Look up the `leading` terms of some articles, whose `folded` vectors are `own`."""
        shape = leading.entries.shape
        contexts = Contexts(
            np.zeros((*shape, WIDTH), np.float32),
            np.zeros((*shape, len(CONTEXT_MEASURES) + len(BORROWED)), np.float32),
            np.zeros(shape, np.float32),
        )
        _look_up(
            leading, terms.entries.keys, weights.measures, np.array(BORROWED), own,
            self.vocabulary, self.clock, contexts,
        )  # fmt: skip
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
    """Return verbatim vectors in GloVe's space: the words wrapped round onto the meaning."""
    vectors = verbatim.meaning.copy()
    for start in range(0, verbatim.words.shape[1], WIDTH):
        part = verbatim.words[:, start : start + WIDTH]
        vectors[:, : part.shape[1]] += part
    return unit_rows(vectors)


@kernel
def _look_up(
    leading: Leading, keys: Ints, of_terms: Floats, borrowed: Ints, own: Floats,
    vocabulary: Vocabulary, clock: float, contexts: Contexts,
) -> None:  # fmt: skip
    for article, place in np.ndindex(leading.entries.shape):
        entry, strength = leading.entries[article, place], leading.strengths[article, place]
        row = find_row(vocabulary.tally, np.uint32(keys[entry])) if entry >= 0 else -1
        if row < 0:
            continue
        vector, measures = contexts.vectors[article, place], contexts.measures[article, place]
        read_vector(vocabulary, row, clock, vector)
        squares, along = np.float32(1e-20), np.float32(0)
        for at in range(WIDTH):
            squares += vector[at] * vector[at]
            along += vector[at] * own[article, at]
        length, total = np.sqrt(squares), count_at(vocabulary.tally, row, clock) + 1e-9
        if not length + total < np.inf:
            vector[:] = 0
            continue
        vector *= 1 / length
        count = total / strength  # in articles that make as much of the term as this one does
        measures[AGREEMENT] = along / length
        measures[COHERENCE] = min(float(length) / (CELL_SCALE * total), 1.0)
        measures[EVIDENCE] = np.maximum(1 - 1 / count, 0)
        measures[SUPPORT] = count / (count + 8)
        measures[STRENGTH] = np.log(strength / 0.3)
        measures[BREADTH] = min(length / np.log1p(CELL_SCALE * total), 3) / 2
        for at, column in enumerate(borrowed):
            measures[len(CONTEXT_MEASURES) + at] = of_terms[entry, column]
        contexts.sif[article, place] = strength * _SIF_A / (_SIF_A + count)


@kernel
def _pool(
    contexts: Contexts, attention: Floats, own: Floats, vectors: Floats, measures: Floats
) -> None:
    plain = np.empty(WIDTH, np.float32)
    for article in range(len(own)):
        pooled = vectors[article, SIF_WIDTH:]
        pooled[:], plain[:] = own[article], own[article] / np.float32(100)
        total = support = np.float32(0)
        for place in range(TERMS_AN_ARTICLE):
            weight = attention[article, place] * contexts.measures[article, place, EVIDENCE]
            total += weight
            support += weight * contexts.measures[article, place, SUPPORT]
            for at in range(WIDTH):
                pooled[at] += weight * contexts.vectors[article, place, at]
                plain[at] += contexts.sif[article, place] * contexts.vectors[article, place, at]
        squares, along = np.float32(1e-12), np.float32(0)
        for at in range(WIDTH):
            squares += pooled[at] * pooled[at]
            along += pooled[at] * own[article, at]
            vectors[article, at % SIF_WIDTH] += plain[at]
        measures[article, 0], measures[article, 1] = total / (total + 3), support / (total + 1)
        measures[article, 2] = np.sqrt(squares) / (total + 1)
        measures[article, 3] = along / np.sqrt(squares)
