"""What the window keeps of each article, as columns."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Self

import msgspec
import numpy as np
from xxhash import xxh32_intdigest

from newsvec.models.arrays import Floats, unit_rows
from newsvec.models.features.terms import Kind, Terms
from newsvec.models.features.tokenizer import TRANSLATED
from newsvec.models.model import Embedding, Features
from newsvec.models.static import WIDTH
from newsvec.models.verbatim import hashed_places

Link = tuple[str, tuple[int, ...]]
"""An article's URL and its event ids. Few are ever shown, so they are kept encoded."""

DENSE_LENGTH = 300
"""Hardly a coordinate of a unit vector passes 127 / 300."""

_encode = msgspec.msgpack.Encoder().encode
decode_link = msgspec.msgpack.Decoder(Link).decode


class Rows(msgspec.Struct, kw_only=True):
    """n articles, in a little over a kilobyte each.

    Attributes:
        ids: uint64.
        links: The `Link` of all n, encoded, one after another: uint8. `link_sizes` cuts them apart.
        slots: The time of each article's slot, in seconds since 1970: int64.
        sites: The hash of its publisher: uint32.
        sizes: How many terms it has: int32.
        keys: The terms of all n, one article after another, ascending within each: uint32.
        weights: Their weights, as 65,535ths of the length of the article's words part: uint16.
        kinds: Their `Kind`: uint8.
        masses: The squared weights of each kind of term, summed: float32, (n, kinds).
        translated: The same for the terms that were translated: float32.
        countries: A bit for each of its first few countries, chosen by hash: uint64.
        dense: The directions of its meaning, its gist and its hashed names, at a length of about
            `DENSE_LENGTH`: int8, (n, 3, WIDTH).
        lengths: Of the words, meaning and gist parts of its vector: float32, (n, 3).
        signatures: The signs of the sum of the first two, as bits: uint64, (n, WIDTH / 64).
        fingerprints: See `Terms`.
        reprint: Whether it repeats an article that came before it.
        crowding: The mean cosine of its nearest neighbours when it came: float32.
        close: How many earlier articles were close to it: uint8.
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
    translated: np.ndarray
    countries: np.ndarray
    dense: np.ndarray
    lengths: np.ndarray
    signatures: np.ndarray
    fingerprints: np.ndarray
    reprint: np.ndarray
    crowding: np.ndarray
    close: np.ndarray
    stories: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, features: Features, embedding: Embedding, slot: datetime) -> Self:
        """Make rows for a batch. The matcher fills in those from `reprint` on."""
        articles, terms = features.articles, features.terms
        count, owners, entries = len(articles), terms.owners, terms.entries
        meaning, gist = embedding.part("meaning"), embedding.part("siamese")
        words_length = np.sqrt(np.bincount(owners, embedding.weights**2, count))
        lengths = [words_length, *(np.linalg.norm(part, axis=1) for part in (meaning, gist))]
        weights = embedding.weights / words_length[owners]
        masses = np.bincount(owners * len(Kind) + entries.kinds, weights**2, count * len(Kind))
        translated = np.bincount(owners, weights**2 * (entries.traits & TRANSLATED > 0), count)
        names = _hashed_names(terms, weights)
        directions = np.stack([unit_rows(part) for part in (meaning, gist, names)], axis=1)
        links = [_encode((article.url, article.events)) for article in articles]
        return cls(
            ids=np.array([int(article.id, 16) for article in articles], np.uint64),
            links=np.frombuffer(bytearray().join(links), np.uint8),
            link_sizes=np.array(list(map(len, links)), np.int32),
            slots=np.full(count, int(slot.timestamp()), np.int64),
            sites=terms.sources,
            sizes=np.diff(terms.starts).astype(np.int32),
            keys=entries.keys,
            weights=np.rint(weights.clip(0, 1) * 65535).astype(np.uint16),
            kinds=entries.kinds,
            masses=masses.astype(np.float32).reshape(count, len(Kind)),
            translated=translated.astype(np.float32),
            countries=np.array([_bits(a.countries[:3]) for a in articles], np.uint64),
            dense=in_bytes(directions),
            lengths=np.column_stack(lengths).astype(np.float32),
            signatures=np.packbits(directions[:, :2].sum(axis=1) > 0, axis=1).view(np.uint64),
            fingerprints=terms.fingerprints,
            reprint=np.zeros(count, np.bool_),
            crowding=np.zeros(count, np.float32),
            close=np.zeros(count, np.uint8),
            stories=np.zeros(count, np.uint64),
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


def _hashed_names(terms: Terms, weights: Floats) -> Floats:
    """Sum each article's names and places. Two seeds make eight places, so none is large."""
    named = np.flatnonzero(terms.is_name)
    keys, firsts = terms.entries.keys[named], terms.owners[named, None] * WIDTH
    sums = np.zeros(len(terms) * WIDTH, np.float32)
    for places, values in map(hashed_places, (keys, ~keys)):
        np.add.at(sums, firsts + places % WIDTH, (values * weights[named, None]).astype(np.float32))
    return sums.reshape(-1, WIDTH)


def in_bytes(vectors: Floats) -> np.ndarray:
    """Return vectors of at most unit length as int8, `DENSE_LENGTH` times as long."""
    return np.rint(vectors * DENSE_LENGTH).clip(-127, 127).astype(np.int8)


@lru_cache(1 << 12)
def _bits(countries: tuple[str, ...]) -> int:
    return sum({1 << xxh32_intdigest(country.encode()) % 64 for country in countries})
