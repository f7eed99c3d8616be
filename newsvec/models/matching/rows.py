"""What the window keeps of each article, as columns."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from newsvec.models.arrays import Floats, Ints, kernel, lean_kernel, length_of, prefetch
from newsvec.models.features.terms import Entries, Features, Kind
from newsvec.models.features.tokenizer import TRANSLATED
from newsvec.models.model import Embedding
from newsvec.models.static import WIDTH
from newsvec.models.verbatim import PLACES_A_TERM, hashed_place

Link = tuple[str, tuple[int, ...]]
"""An article's URL and its event ids. Few are ever shown, so they are kept encoded."""

decode_links = msgspec.msgpack.Decoder(list[Link]).decode
"""Decodes what `encoded_links` returns."""

DENSE_LENGTH = 300
"""Hardly a coordinate of a unit vector passes 127 / 300."""

MEANING, GIST, NAMES = range(3)
"""The parts of `directions`. `Rows.dense` has the first two."""
FULL_WEIGHT = 65535

_KINDS = len(Kind)
_encode = msgspec.msgpack.Encoder().encode
_LIST_OF = b"\xdd"  # in MessagePack, before a list's length in four bytes


class Rows(msgspec.Struct, kw_only=True):
    """n articles, in a little over a kilobyte each.

    Attributes:
        ids: uint64.
        links: The `Link` of all n, encoded, one after another: uint8. `link_sizes` cuts them apart.
        slots: The time of each article's slot, in seconds since 1970: int64.
        sites: The hash of its publisher: uint32.
        sizes: How many terms it has: int32.
        keys: The terms of all n, one article after another, ascending within each: uint32.
        weights: Their weights, where the article's words have a length of `FULL_WEIGHT`: uint16.
        kinds: Their `Kind`: uint8.
        masses: The squared weights of each kind of term, summed: float32, (n, kinds).
        translated: The same for the terms that were translated: float32.
        countries: A bit for each of its first few countries, chosen by hash: uint64.
        dense: The directions of its meaning and its gist, at a length of about `DENSE_LENGTH`:
            int8, (n, 2, WIDTH).
        lengths: Of the words, meaning and gist parts of its vector: float32, (n, 3).
        signatures: The signs of the sum of those two, as bits: uint64, (n, WIDTH / 64).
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
        if len(embedding.weights) != terms.starts[-1]:  # compiled code would write past the end
            raise ValueError("the embedding was made from other terms")
        count, links = len(articles), [_encode((each.url, each.events)) for each in articles]
        weights, masses, translated, dense, lengths, signatures = _compress(
            terms.starts, terms.entries, embedding.weights,
            embedding.part("meaning"), embedding.part("siamese"),
        )  # fmt: skip
        ids = bytes.fromhex("".join([article.id for article in articles]))
        return cls(
            ids=np.frombuffer(ids, ">u8").astype(np.uint64),
            links=np.frombuffer(bytearray().join(links), np.uint8),
            link_sizes=np.array(list(map(len, links)), np.int32),
            slots=np.full(count, int(slot.timestamp()), np.int64),
            sites=terms.sources,
            sizes=np.diff(terms.starts).astype(np.int32),
            keys=terms.entries.keys,
            weights=weights,
            kinds=terms.entries.kinds,
            masses=masses,
            translated=translated,
            countries=np.array([_bits(a.countries[:3]) for a in articles], np.uint64),
            dense=dense,
            lengths=lengths,
            signatures=signatures,
            fingerprints=terms.fingerprints,
            reprint=np.zeros(count, np.bool_),
            crowding=np.zeros(count, np.float32),
            close=np.zeros(count, np.uint8),
            stories=np.zeros(count, np.uint64),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join the parts of a batch, in arrays that can be written to."""
        columns = zip(*map(msgspec.structs.astuple, parts), strict=True)
        return cls(**dict(zip(cls.__struct_fields__, map(np.concatenate, columns), strict=True)))


class Segment(msgspec.Struct):
    """All that one batch added to a matcher: its rows, numbered from `first`, and its stories."""

    first: int
    rows: Rows
    stories: dict[int, bytes]


if TYPE_CHECKING:

    class Table(Rows):
        """`Rows` as a named tuple, which kernels take. A window leaves some columns empty.

        Attributes:
            starts: Where each row's terms begin, and then where the last one's end.
            link_starts: The same for `links`.
            places: Each article's row in the whole window, of which a shard has only some.
            repeats: Whether an earlier article of its block has one of its fingerprints.
        """

        starts: np.ndarray
        link_starts: np.ndarray
        places: np.ndarray
        repeats: np.ndarray

        _fields: ClassVar[tuple[str, ...]]
        _make: ClassVar[Callable[[Iterable[np.ndarray]], "Table"]]

        def __iter__(self) -> Iterator[np.ndarray]: ...

else:
    Table = namedtuple(
        "Table", (*Rows.__struct_fields__, "starts", "link_starts", "places", "repeats")
    )

STARTS = {"keys": "starts", "weights": "starts", "kinds": "starts", "links": "link_starts"}
"""The columns that have a run of values for each row, and the column of `Table` that cuts them."""

Directions = Callable[[Ints], Ints]
"""Gives the `directions` of some rows of the whole window."""


def table_of(rows: Rows, first: int = 0) -> Table:
    """Return a batch as a table, whose places begin at `first`. No row repeats yet."""
    starts, link_starts = np.zeros((2, len(rows) + 1), np.int64)
    np.cumsum(rows.sizes, out=starts[1:])
    np.cumsum(rows.link_sizes, out=link_starts[1:])
    places, repeats = np.arange(first, first + len(rows)), np.zeros(len(rows), np.bool_)
    return Table._make((*msgspec.structs.astuple(rows), starts, link_starts, places, repeats))


def writable(array: NDArray[Any]) -> NDArray[Any]:
    """Copy an array if it is read-only, as a stored one is: a kernel would be compiled again."""
    return array if array.flags.carray else array.copy()


def encoded_links(links: Ints, starts: Ints, rows: Ints) -> bytes:
    """Return some rows' links, as one encoded list."""
    return _LIST_OF + len(rows).to_bytes(4) + _gather(links, starts, rows).tobytes()


def hex_ids(ids: Ints) -> list[str]:
    """Return uint64 ids as they are published."""
    return ids.astype(">u8").tobytes().hex(" ", 8).split()


@kernel
def directions(table: Table, rows: Ints) -> Ints:
    """Return some rows' `dense` parts, and after them their hashed names: int8, (n, 3, WIDTH)."""
    starts, keys, weights, kinds = table.starts, table.keys, table.weights, table.kinds
    found, names = np.empty((len(rows), 3, WIDTH), np.int8), np.empty(WIDTH, np.float32)
    for at, row in enumerate(rows):
        for part in (MEANING, GIST):
            for place in range(WIDTH):
                found[at, part, place] = table.dense[row, part, place]
        names[:] = 0
        for term in range(starts[row], starts[row + 1]):
            if kinds[term] == Kind.NAME.value or kinds[term] == Kind.PLACE.value:
                for key in (keys[term], np.uint32(~keys[term])):  # eight places: none is large
                    for which in range(PLACES_A_TERM):
                        place, value = hashed_place(key, which)
                        names[np.uint64(place % WIDTH)] += value * np.float32(weights[term])
        in_bytes(names, length_of(names), found[at, NAMES])
    return found


@kernel
def _gather(values: Ints, starts: Ints, rows: Ints) -> Ints:
    gathered, end = np.empty((starts[rows + 1] - starts[rows]).sum(), values.dtype), 0
    for which, row in enumerate(rows):
        prefetch(values, starts[rows[min(which + 8, len(rows) - 1)]])
        run, into = values[starts[row] : starts[row + 1]], gathered[end:]
        for at in range(len(run)):
            into[at] = run[at]
        end += len(run)
    return gathered


@kernel
def _compress(
    starts: Ints, entries: Entries, exact: Floats, meaning: Floats, gist: Floats
) -> tuple[Ints, Floats, Floats, Ints, Floats, Ints]:
    """Return the columns `weights`, `masses`, `translated`, `dense`, `lengths` and `signatures`."""
    count, kinds, traits = len(meaning), entries.kinds, entries.traits
    weights, translated = np.empty(len(exact), np.uint16), np.zeros(count, np.float32)
    masses, lengths = np.zeros((count, _KINDS), np.float32), np.empty((count, 3), np.float32)
    dense = np.empty((count, 2, WIDTH), np.int8)
    signatures = np.zeros((count, WIDTH // 8), np.uint8)
    for row in range(count):
        lengths[row, 0] = length_of(exact[starts[row] : starts[row + 1]])
        for entry in range(starts[row], starts[row + 1]):
            weight = exact[entry] / lengths[row, 0]
            weights[entry] = np.rint(min(weight, 1) * FULL_WEIGHT)
            masses[row, kinds[entry]] += weight**2
            translated[row] += weight**2 * (traits[entry] & TRANSLATED > 0)
        of_meaning, of_gist = length_of(meaning[row]), length_of(gist[row])
        lengths[row, 1], lengths[row, 2] = of_meaning, of_gist
        in_bytes(meaning[row], of_meaning, dense[row, MEANING])
        in_bytes(gist[row], of_gist, dense[row, GIST])
        for at in range(WIDTH):
            is_up = meaning[row, at] / of_meaning + gist[row, at] / of_gist > 0
            signatures[row, at // 8] |= is_up << 7 - at % 8
    return weights, masses, translated, dense, lengths, signatures.view(np.uint64)


@lean_kernel
def in_bytes(vector: Floats, length: np.float32, values: Ints) -> None:
    """Fill int8 `values` with a vector, scaled so that `length` becomes `DENSE_LENGTH`."""
    scale, most = np.float32(DENSE_LENGTH) / length, np.float32(127)
    for at in range(len(vector)):
        values[at] = np.rint(max(-most, min(vector[at] * scale, most)))


@lru_cache(1 << 12)
def _bits(countries: tuple[str, ...]) -> int:
    return sum({1 << xxh32_intdigest(country.encode()) % 64 for country in countries})
