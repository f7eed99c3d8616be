"""Candidates by meaning: the recent articles whose signatures differ in the fewest bits.

The share of signs in which two vectors differ estimates their angle (Charikar, 2002). A scan of
signatures costs about a nanosecond each, and unlike a graph index it keeps no state, so a window
that was read back from a store finds exactly what the one that wrote it did.
"""

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel
from newsvec.models.features.terms import Kind
from newsvec.models.matching.index import ROW_BITS, replace_least
from newsvec.models.matching.rows import Table
from newsvec.models.static import WIDTH

SCANNED = 16_384
"""How many articles around its own an article is compared with."""
NEAREST = 12
MOST_SIMILAR = 256
"""How many candidates an article may have. Signatures are coarse, so in a big event the closest may
be far down. A GKG row with themes needs only the `NEAREST`, as its many terms find the rest."""
_MOST_BITS = 102  # of 256: a cosine of about 0.3


def find_similar(
    table: Table, batch: Table, queries: range, in_reach: Bools, scanned: int = SCANNED
) -> Ints:
    """Return, for some of a batch's rows, the rows that are near in meaning.

    Returns:
        For each query, `nearness << ROW_BITS | row`, and then zeros.
    """
    chosen = slice(queries.start, queries.stop)
    places, sizes = batch.places[chosen], similar_limits(batch)[chosen]
    ends = np.minimum(places + scanned // 2, batch.places[-1] + 1)
    spans = np.searchsorted(table.places, [ends - scanned, ends])
    heaps = np.zeros((len(queries), sizes.max()), np.int64)
    _scan(table, batch.signatures[chosen], places, spans, in_reach, sizes, heaps)
    return heaps


def similar_limits(batch: Table) -> Ints:
    """Return how many candidates by meaning each article may have."""
    return np.where(batch.masses[:, Kind.THEME] > 0, NEAREST, MOST_SIMILAR)


@kernel
def _count_bits(bits: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and uses the processor's own instruction."""
    bits = bits - ((bits >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _scan(
    table: Table, queries: Ints, places: Ints, spans: Ints,
    in_reach: Bools, sizes: Ints, heaps: Ints,
) -> None:  # fmt: skip
    """Compare each of the signatures `queries` with the rows between the two of its `spans`."""
    offset, signatures = spans[0, 0], table.signatures[spans[0, 0] : spans[1, -1]]
    block, words = 256, np.empty((4, len(signatures)), np.uint64)
    for row in range(len(signatures)):
        for word in range(4):
            words[word, row] = signatures[row, word]
    distances = np.empty(block, np.uint16)
    for query in range(len(heaps)):
        a, b, c, d = queries[query]
        end = spans[1, query] - offset if a | b | c | d else 0
        for start in range(spans[0, query] - offset, end, block):
            stop = min(start + block, end)
            one, two = words[0, start:stop], words[1, start:stop]
            three, four = words[2, start:stop], words[3, start:stop]
            least = np.uint16(WIDTH)
            for at in range(stop - start):
                bits = _count_bits(a ^ one[at]) + _count_bits(b ^ two[at])
                distances[at] = bits + _count_bits(c ^ three[at]) + _count_bits(d ^ four[at])
                least = min(least, distances[at])
            most = _MOST_BITS + 1 - max(heaps[query, 0] >> ROW_BITS, 1)
            for at in range(stop - start if least <= most else 0):
                other = offset + start + at
                if distances[at] <= most and in_reach[other]:
                    ranked = (_MOST_BITS + 1 - np.int64(distances[at])) << ROW_BITS | other
                    if ranked > heaps[query, 0] and table.places[other] != places[query]:
                        replace_least(heaps, query, 0, sizes[query], ranked)
