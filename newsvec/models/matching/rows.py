"""What the window keeps of each article, as columns."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

import msgspec
import numpy as np

from newsvec.models.arrays import Floats
from newsvec.models.model import Embedding, Features
from newsvec.models.verbatim.terms import Kind, Terms

Link = tuple[str, tuple[int, ...]]
"""An article's URL and its event ids. Few are ever shown, so they are kept encoded."""

_encode = msgspec.msgpack.Encoder().encode
decode_link = msgspec.msgpack.Decoder(Link).decode


class Rows(msgspec.Struct, kw_only=True):
    """n articles, in a little over a kilobyte each.

    Attributes:
        ids: uint64.
        links: The `Link` of all n, encoded, one after another: uint8. `link_sizes` cuts them apart.
        slots: The time of each article's slot, in seconds since 1970: int64.
        sites: The hash of its source: uint32.
        sizes: How many terms it has: int32.
        keys: The terms of all n, one article after another, ascending within each: uint32.
        weights: Their weights, as 65,535ths: uint16.
        kinds: Their `Kind`: uint8.
        masses: The squared weights of each kind of term, summed: float32, (n, kinds).
        meaning: That part of its vector, in steps of `meaning_scale`: int8, (n, width).
        gist: The gist part, in the same way.
        fingerprints: See `Terms`.
        reprint: Whether it repeats an article that came before it.
        close: How many earlier articles are close to it, as `density.count_close` says: uint8.
        stories: The story that it joined, before any merge: uint64.
    """

    ids: np.ndarray
    links: np.ndarray
    link_sizes: np.ndarray
    slots: np.ndarray
    sites: np.ndarray
    sizes: np.ndarray
    keys: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray
    masses: np.ndarray
    meaning: np.ndarray
    meaning_scale: np.ndarray
    gist: np.ndarray
    gist_scale: np.ndarray
    fingerprints: np.ndarray
    reprint: np.ndarray
    close: np.ndarray
    stories: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, features: Features, embedding: Embedding, slot: datetime) -> Self:
        """Make rows for a batch. The matcher fills in `reprint`, `close` and `stories`."""
        articles, terms = features.articles, features.terms
        meaning, meaning_scale = _in_bytes(embedding.part("meaning"))
        gist, gist_scale = _in_bytes(embedding.part("gist"))
        links = [_encode((article.url, article.events)) for article in articles]
        return cls(
            ids=np.array([int(article.id, 16) for article in articles], np.uint64),
            links=np.frombuffer(bytearray().join(links), np.uint8),
            link_sizes=np.array(list(map(len, links)), np.int32),
            slots=np.full(len(articles), int(slot.timestamp()), np.int64),
            sites=terms.sites,
            sizes=np.diff(terms.starts).astype(np.int32),
            keys=terms.keys,
            weights=np.rint(embedding.weights.clip(0, 1) * 65535).astype(np.uint16),
            kinds=terms.kinds,
            masses=_masses(terms, embedding.weights),
            meaning=meaning,
            meaning_scale=meaning_scale,
            gist=gist,
            gist_scale=gist_scale,
            fingerprints=terms.fingerprints,
            reprint=np.zeros(len(articles), np.bool_),
            close=np.zeros(len(articles), np.uint8),
            stories=np.zeros(len(articles), np.uint64),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put rows one after another, in new arrays."""
        names = cls.__struct_fields__
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def one(self, row: int) -> Self:
        """Return a single article's row."""
        columns = {name: getattr(self, name)[row : row + 1] for name in self.__struct_fields__}
        for name in ("keys", "weights", "kinds", "links"):
            sizes = self.link_sizes if name == "links" else self.sizes
            columns[name] = getattr(self, name)[sizes[:row].sum() :][: sizes[row]]
        return type(self)(**columns)


def _masses(terms: Terms, weights: Floats) -> Floats:
    masses = np.zeros((len(terms.sites), len(Kind)), np.float32)
    rows = np.repeat(np.arange(len(masses)), np.diff(terms.starts))
    np.add.at(masses.ravel(), rows * len(Kind) + terms.kinds, weights**2)
    return masses


def _in_bytes(vectors: Floats) -> tuple[np.ndarray, np.ndarray]:
    scale = np.abs(vectors).max(axis=1) / np.float32(127)
    return np.rint(vectors / np.maximum(scale, 1e-12)[:, None]).astype(np.int8), scale
