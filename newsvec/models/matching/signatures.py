"""Candidates by meaning: the recent articles whose signatures differ in the fewest bits.

The share of signs in which two vectors differ estimates their angle (Charikar, 2002). A scan of
signatures costs about a nanosecond each, and unlike a graph index it keeps no state, so a window
that was read back from a store finds exactly what the one that wrote it did.
"""

from collections.abc import Sequence

import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel
from newsvec.models.matching.index import ORDINAL_BITS, Run, replace_least
from newsvec.models.static import WIDTH

SCANNED = 16_384
"""How many articles around its own an article is compared with."""
NEAREST = 12
_MOST_BITS = 102  # of 256: a cosine of about 0.3


def find_similar(
    runs: Sequence[Run], queries: Run, reach: tuple[int, int], scanned: int = SCANNED
) -> tuple[Ints, Ints]:
    """Return pairs (row of `queries`, number of an article) that are nearest in meaning."""
    end = runs[-1].first + len(runs[-1].rows)
    start = min(queries.first, end) - scanned
    recent = [run for run in runs if run.first + len(run.rows) > start]
    signatures = np.concatenate([run.rows.signatures for run in recent]).T.copy()
    slots = np.concatenate([run.rows.slots for run in recent])
    # Blocks can leave from the middle of the window, so the numbers may have gaps.
    numbers = np.concatenate([run.first + np.arange(len(run.rows)) for run in recent])
    own_first = int(np.searchsorted(numbers, queries.first))
    best = np.zeros((len(queries.rows), NEAREST), np.int64)
    in_reach = (reach[0] <= slots) & (slots <= reach[1])
    _scan(queries.rows.signatures, own_first, signatures, in_reach, scanned, best)
    query, place = np.nonzero(best)
    return query, numbers[best[query, place] & ((1 << ORDINAL_BITS) - 1)]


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
    queries: Ints, own_first: int, signatures: Ints, in_reach: Bools, scanned: int, best: Ints
) -> None:
    block = 256
    distances = np.empty(block, np.uint16)
    for query in range(len(queries)):
        end = min(len(in_reach), own_first + query + scanned // 2)
        a, b, c, d = queries[query]
        for start in range(max(end - scanned, 0), end if a | b | c | d else 0, block):
            stop = min(start + block, end)
            one, two = signatures[0, start:stop], signatures[1, start:stop]
            three, four = signatures[2, start:stop], signatures[3, start:stop]
            least = np.uint16(WIDTH)
            for at in range(stop - start):
                bits = _count_bits(a ^ one[at]) + _count_bits(b ^ two[at])
                distances[at] = bits + _count_bits(c ^ three[at]) + _count_bits(d ^ four[at])
                least = min(least, distances[at])
            most = min(_MOST_BITS, WIDTH - (best[query, 0] >> ORDINAL_BITS))
            for at in range(stop - start if least <= most else 0):
                other = start + at
                if distances[at] <= most and in_reach[other] and other != own_first + query:
                    ranked = (WIDTH - np.int64(distances[at])) << ORDINAL_BITS | other
                    if ranked > best[query, 0]:
                        replace_least(best, query, 0, NEAREST, ranked)
