"""Candidates by meaning: the recent articles whose signatures differ in the fewest bits.

The share of signs in which two vectors differ estimates their angle (Charikar, 2002). A scan of
signatures costs about a nanosecond each, and unlike a graph index it keeps no state, so a window
that was read back from a store finds exactly what the one that wrote it did.
"""

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel
from newsvec.models.features.terms import Kind
from newsvec.models.matching.index import ROW_BITS, replace_least, rows_in
from newsvec.models.matching.rows import Table
from newsvec.models.static import WIDTH

SCANNED = 16_384
"""How many articles around its own an article is compared with."""
NEAREST = 12
FARTHEST = 256
"""Signatures are coarse, so in a big event the closest articles may be this far down. An article
with GDELT's lists needs only the `NEAREST`, since its many terms find the rest."""
_MOST_BITS = 102  # of 256: a cosine of about 0.3


def find_similar(table: Table, queries: range, in_reach: Bools, scanned: int = SCANNED) -> Ints:
    """Return, for each of some rows, the rows that are near in meaning, nearest first."""
    is_listed = table.masses[queries.start : queries.stop, Kind.THEME] > 0
    sizes = np.where(is_listed, NEAREST, FARTHEST)
    start = max(queries.start - scanned, 0)
    near = slice(start, queries.stop + scanned // 2)
    heaps = np.zeros((len(queries), sizes.max()), np.int64)
    _scan(
        table.signatures[near], start, queries.start - start, in_reach[near], scanned, sizes, heaps
    )
    return rows_in(np.sort(heaps)[:, ::-1])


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
    signatures: Ints, offset: int, first: int, in_reach: Bools, scanned: int,
    sizes: Ints, heaps: Ints,
) -> None:  # fmt: skip
    block, words = 256, np.empty((4, len(signatures)), np.uint64)
    for row in range(len(signatures)):
        for word in range(4):
            words[word, row] = signatures[row, word]
    distances = np.empty(block, np.uint16)
    for query in range(len(heaps)):
        end = min(len(in_reach), first + query + scanned // 2)
        a, b, c, d = signatures[first + query]
        for start in range(max(end - scanned, 0), end if a | b | c | d else 0, block):
            stop = min(start + block, end)
            one, two = words[0, start:stop], words[1, start:stop]
            three, four = words[2, start:stop], words[3, start:stop]
            least = np.uint16(WIDTH)
            for at in range(stop - start):
                bits = _count_bits(a ^ one[at]) + _count_bits(b ^ two[at])
                distances[at] = bits + _count_bits(c ^ three[at]) + _count_bits(d ^ four[at])
                least = min(least, distances[at])
            most = min(_MOST_BITS, WIDTH - (heaps[query, 0] >> ROW_BITS))
            for at in range(stop - start if least <= most else 0):
                other = start + at
                if distances[at] <= most and in_reach[other] and other != first + query:
                    ranked = (WIDTH - np.int64(distances[at])) << ROW_BITS | offset + other
                    if ranked > heaps[query, 0]:
                        replace_least(heaps, query, 0, sizes[query], ranked)
