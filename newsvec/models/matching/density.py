"""How thickly a stream covers its events: the prior odds that two of its articles share one.

In a feed of the day's top stories, two headlines with a cosine of 0.35 are more often than not on
one event. Among everything that the world's sites publish, they seldom are.
"""

from collections.abc import Sequence

import numpy as np

from newsvec.models.arrays import Ints
from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs

_CLOSE_COSINE = 0.5
_SPAN_SECONDS = 72 * 3600
# The share of close pairs in a slot of GDELT and in a news aggregator. Nothing is known beyond.
_SHARES = (5e-4, 6e-3)
_ENOUGH_ARTICLES = 100  # a stream is sparse until it shows otherwise


def count_close(queries: Run, pairs: Pairs) -> Ints:
    """Count each query's close earlier articles, leaving out reprints and its own site."""
    original = ~(queries.rows.reprint[pairs.query] | pairs.other.column("reprint"))
    close = pairs.earlier & original & ~pairs.same_site & (pairs.cosine >= _CLOSE_COSINE)
    return np.bincount(pairs.query[close], minlength=len(queries.rows))


def density_of(runs: Sequence[Run]) -> float:
    """Return the share of close pairs around the last batch, on a log scale from 0 to 1."""
    now, close, articles = runs[-1].rows.slots[-1], 0, 0
    for run in runs:
        counted = (np.abs(run.rows.slots - now) <= _SPAN_SECONDS) & ~run.rows.reprint
        close += int(run.rows.close.sum(where=counted))
        articles += int(np.count_nonzero(counted))
    share = max(2 * close / max(articles, 1) ** 2, _SHARES[0])
    trust = min(articles / _ENOUGH_ARTICLES, 1)
    return trust * float(np.interp(np.log(share), np.log(_SHARES), (0, 1)))
