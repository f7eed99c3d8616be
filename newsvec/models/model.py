"""The whole model: the verbatim route beside the gist route."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from newsvec.models.arrays import Arrays, Floats, nested, part_of
from newsvec.models.article import Article
from newsvec.models.gist import space as gist
from newsvec.models.gist.tokens import Tokens, tokenize
from newsvec.models.verbatim import route as verbatim
from newsvec.models.verbatim.terms import Terms, extract_terms

DIM = verbatim.DIM + gist.DIM
DTYPE = np.dtype("<f2")
PARTS = {
    "verbatim": (0, verbatim.DIM),
    **verbatim.PARTS,
    "gist": (verbatim.DIM, DIM),
    **{name: (verbatim.DIM + a, verbatim.DIM + b) for name, (a, b) in gist.PARTS.items()},
}

# The gist route's share of a cosine, with no history and with a full one.
_GIST_SHARE = (0.01, 0.06)


class Features:
    """What the routes read in a batch of articles. It depends on no model, and is found once."""

    def __init__(self, articles: Sequence[Article]) -> None:
        self.articles = articles

    @cached_property
    def terms(self) -> Terms:
        return extract_terms(self.articles)

    @cached_property
    def tokens(self) -> Tokens:
        return tokenize(self.articles)


class Embedding(msgspec.Struct):
    """A batch of n articles as one version of the model sees them.

    Attributes:
        model: That version's name.
        vectors: (n, DIM) of `DTYPE`, of unit length: what is published.
        weights: One for each of `Terms.keys`: the words exactly, before hashing blurs them.
    """

    model: str
    vectors: np.ndarray
    weights: np.ndarray

    def part(self, name: str) -> Floats:
        """Return one of `PARTS` of each vector, as float32."""
        return self.vectors[:, slice(*PARTS[name])].astype(np.float32)


@dataclass
class Model:
    """Turns articles into vectors.

    Attributes:
        space: Names the line of versions whose vectors can be compared with each other.
        version: The number of the last batch that it has taken in.
    """

    space: str
    version: int
    verbatim: verbatim.Verbatim
    gist: gist.GistSpace

    @property
    def name(self) -> str:
        return f"{self.space}-{self.version}"

    def embed(self, features: Features) -> Embedding:
        """Embed articles. Nothing changes, and no row depends on the rest of the batch."""
        words = self.verbatim.embed(features.terms)
        share = np.interp(self.gist.maturity, (0, 1), _GIST_SHARE)
        weight = np.float32(np.sqrt(share / (1 - share)))
        vectors = np.hstack([words.vectors, weight * self.gist.embed(features.tokens)])
        if not np.isfinite(vectors).all():
            raise FloatingPointError(f"model {self.name} made a vector that is not finite")
        scales = 1 / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        weights = words.weights * np.repeat(scales, np.diff(features.terms.starts))
        return Embedding(self.name, (vectors * scales[:, None]).astype(DTYPE), weights)

    def arrays(self) -> Arrays:
        own = {"space": np.frombuffer(self.space.encode(), np.uint8)}
        return own | nested(verbatim=self.verbatim.arrays(), gist=self.gist.arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays, version: int) -> Self:
        return cls(
            arrays["space"].tobytes().decode(),
            version,
            verbatim.Verbatim.from_arrays(part_of(arrays, "verbatim")),
            gist.GistSpace.from_arrays(part_of(arrays, "gist")),
        )
