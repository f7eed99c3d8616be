"""The whole model: the verbatim route beside the gist route."""

from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from newsvec.models import verbatim
from newsvec.models.arrays import Arrays, Floats, Ints, dot, lean_kernel, nested, part_of
from newsvec.models.features.lexicon import hash_of, mix
from newsvec.models.features.terms import Features, Terms
from newsvec.models.gist import space as gist
from newsvec.models.pretrained import Pretrained, pretrained
from newsvec.models.static import WIDTH
from newsvec.models.verbatim import WORDS_WIDTH, Weights

_VERBATIM_DIM = WORDS_WIDTH + WIDTH
DIM = _VERBATIM_DIM + gist.DIM
DTYPE = np.dtype("<f2")
PARTS = {
    "verbatim": (0, _VERBATIM_DIM),
    "words": (0, WORDS_WIDTH),
    "meaning": (WORDS_WIDTH, _VERBATIM_DIM),
    "gist": (_VERBATIM_DIM, DIM),
    **{name: (_VERBATIM_DIM + a, _VERBATIM_DIM + b) for name, (a, b) in gist.PARTS.items()},
}

MOST_SHARES = (0.5, 0.8, 1.0)
"""The bounds of the `shares` network's outputs: an article's own direction, of all; the gist, of
the rest; and the words, of the verbatim route."""

_ARTICLES_AT_ONCE = 256  # each takes 12 kB of temporary arrays


class Embedding(msgspec.Struct):
    """A batch of n articles as one version of the model sees them.

    Attributes:
        model: That version's name.
        vectors: (n, DIM) of `DTYPE`, of unit length: what is published.
        weights: One for each entry of `Terms`: the sparse term weights, before feature hashing.
    """

    model: str
    vectors: np.ndarray
    weights: np.ndarray

    def part(self, name: str) -> Floats:
        """Return one of `PARTS` of each vector, as float32."""
        return self.vectors[:, slice(*PARTS[name])].astype(np.float32)


@dataclass
class Model:
    """Turns articles into vectors: a pretrained model, and what the stream has taught since.

    Attributes:
        space: Names the series of versions whose vectors can be compared with each other.
        version: The number of the last batch that it has taken in.
    """

    space: str
    version: int
    verbatim: verbatim.Verbatim
    gist: gist.GistSpace
    pretrained: Pretrained = field(default_factory=pretrained)

    @property
    def name(self) -> str:
        return f"{self.space}-{self.version}"

    def embed(self, features: Features) -> Embedding:
        """Embed articles. Nothing changes, and no row depends on the rest of the batch.

        Part of a vector's norm lies in a pseudo-random direction, the more so the less the article
        says. So two pages titled "Weather" are not alike.
        """
        terms = features.terms
        weights = self.verbatim.weigh(terms, self.pretrained)
        halves, exact = np.empty((len(terms), DIM), np.uint16), np.empty_like(weights.words)
        for start in range(0, len(terms), _ARTICLES_AT_ONCE):
            end = min(start + _ARTICLES_AT_ONCE, len(terms))
            entries = slice(terms.starts[start], terms.starts[end])
            some = Weights._make([column[entries] for column in weights])
            vectors, exact[entries] = self._embed(terms.between(start, end), some)
            if not _to_unit_halves(vectors, halves[start:end]):
                raise FloatingPointError(f"model {self.name} made a vector that is not finite")
        return Embedding(self.name, halves.view(DTYPE), exact)

    def _embed(self, terms: Terms, weights: Weights) -> tuple[Floats, Floats]:
        """Return vectors of about unit length, and each entry's weight in them."""
        said = verbatim.embed(terms, weights, self.pretrained)
        context = self.gist.embed(terms, weights, said, self.pretrained)
        logits = self.pretrained.networks.shares.apply(np.hstack([said.measures, context.measures]))
        vectors, own = np.empty((len(terms), DIM), np.float32), np.empty(len(terms), np.float32)
        caps, parts = substance(np.diff(terms.starts)), (said.words, said.meaning, context.vectors)
        _join(logits, caps, said.measures, parts, terms.starts, vectors, own, said.exact)
        _add_own_directions(terms.starts, terms.entries.keys, terms.seeds, own, vectors)
        return vectors, said.exact

    def arrays(self) -> Arrays:
        own = {"space": np.frombuffer(self.space.encode(), np.uint8)}
        return own | nested(verbatim=self.verbatim.arrays(), gist=self.gist.arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, version: int) -> Self:
        return cls(
            arrays["space"].tobytes().decode(),
            version,
            verbatim.Verbatim(part_of(arrays, "verbatim")),
            gist.GistSpace.from_arrays(part_of(arrays, "gist")),
        )


def substance(sizes: Ints) -> Floats:
    """Return a cap on how alike an article can be to others, from its number of terms.

    It is 0.2 for one term, 0.5 for three, and near 1 from ten on.
    """
    return np.asarray(np.maximum(sizes**3 / (sizes**3 + 27), 0.2), np.float32)


@lean_kernel
def _join(
    logits: Floats, caps: Floats, measures: Floats, parts: tuple[Floats, Floats, Floats],
    starts: Ints, vectors: Floats, own_lengths: Floats, exact: Floats,
) -> None:  # fmt: skip
    """Scale the words, meaning and gist parts by their shares, and the `exact` weights too."""
    for article, vector in enumerate(vectors):
        own = 1 - (1 - MOST_SHARES[0] / (1 + np.exp(-logits[article, 0]))) * caps[article]
        in_gist = MOST_SHARES[1] / (1 + np.exp(-logits[article, 1]))
        in_words = MOST_SHARES[2] / (1 + np.exp(-logits[article, 2]))
        balance = in_words * measures[article, 1] + (1 - in_words) * (1 - measures[article, 1])
        scale, start = (1 - own) * (1 - in_gist) / balance, 0
        squares = scale * in_words, scale * (1 - in_words), (1 - own) * in_gist
        for which, part in enumerate(parts):
            factor, into = np.float32(np.sqrt(squares[which])), vector[start:]
            for at in range(part.shape[1]):
                into[at] = factor * part[article, at]
            start += part.shape[1]
        for entry in range(starts[article], starts[article + 1]):
            exact[entry] *= np.sqrt(squares[0])
        own_lengths[article] = np.sqrt(own)


@lean_kernel
def _add_own_directions(
    starts: Ints, keys: Ints, seeds: Ints, lengths: Floats, vectors: Floats
) -> None:
    """Add random signs to the words part. The terms seed them, or the id if there are very few."""
    for article in range(len(vectors)):
        start, end = starts[article], starts[article + 1]
        state = mix(hash_of(keys, start, end), seeds[article] if end - start < 4 else 0)
        value = lengths[article] / np.float32(np.sqrt(WORDS_WIDTH))
        for first in range(0, WORDS_WIDTH, 32):
            state = mix(state, first)
            for bit in range(32):
                sign = np.float32(1 - 2 * (np.int64(state >> np.uint64(32)) >> bit & 1))
                vectors[article, first + bit] += sign * value


@lean_kernel
def _to_unit_halves(vectors: Floats, halves: Ints) -> bool:
    """Write the bits of unit vectors in float16, and say whether all were finite.

    Numba has no float16, and NumPy converts one number at a time. This rounds as that does.
    """
    is_finite = True
    for article in range(len(vectors)):
        squares = dot(vectors[article], vectors[article])
        is_finite &= bool(squares < np.inf)
        scale = np.float32(1) / np.sqrt(squares)
        for at in range(vectors.shape[1]):
            value = np.float32(vectors[article, at] * scale)
            bits = np.int32(value.view(np.int32) & 0x7FFFFFFF)
            # Up to 2**-14 a half counts steps of 2**-24, which are the last bits of a sum with 0.5.
            small = np.int32(np.float32(abs(value) + np.float32(0.5)).view(np.int32) - 0x3F000000)
            large = np.int32(np.int32(bits - (127 - 15 << 23) + 0xFFF + (bits >> 13 & 1)) >> 13)
            halves[article, at] = (small if small <= 1024 else large) | (value < 0) << 15
    return is_finite
