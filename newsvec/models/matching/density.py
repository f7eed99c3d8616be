"""How thickly a stream covers its events: the prior odds that two of its articles share one.

In a feed of the day's top stories, two headlines with a cosine of 0.35 are more often than not on
one event. Among everything that the world's sites publish, they seldom are.
"""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import kernel
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import Table

_CLOSE_COSINE = 0.5
_CROWD = 16
_SPAN_SECONDS = 24 * 3600
_SHARES = (3e-4, 3e-2)  # of close pairs: from a slot of GDELT to a feed of top stories
_SIZES = (30, 6000)  # beyond these, no labelled stream says what happens
_ENOUGH_ARTICLES = 30  # a stream is sparse until it shows otherwise
_LEAST_CROWDING = 0.35  # three times the mean, on which scale it keeps step with a stream's size
_LARGEST_SELECTION = 0.7  # as a size: about 1,200 articles


class Density(NamedTuple):
    """The stream around a batch. Each runs from 0 to 1, the first two on a log scale.

    Attributes:
        closeness: The share of its pairs that are close.
        size: How many articles it has in a day.
        selection: How much closer its articles' neighbours are than so small a stream explains, as
            in a digest of a few events. It is 0 for a tiny stream, a large one, and most others.
    """

    closeness: float
    size: float
    selection: float


@kernel
def note_neighbourhoods(table: Table, pairs: Pairs) -> None:
    """Fill in the queries' `reprint`, `crowding` and `close`, from what their pairs show."""
    reprint, crowding, close = table.reprint, table.crowding, table.close
    reprint[pairs.first :], crowding[pairs.first :], close[pairs.first :] = False, 0, 0
    for pair, query in enumerate(pairs.query):
        reprint[query] |= pairs.reprint[pair] and pairs.other[pair] < query
    rank = last = -1
    for pair, query in enumerate(pairs.query):
        if not (pairs.reprint[pair] or reprint[pairs.other[pair]]):
            rank, last = rank + 1 if query == last else 0, query
            crowding[query] += pairs.cosine[pair] / _CROWD * (rank < _CROWD)
            is_close = pairs.cosine[pair] >= _CLOSE_COSINE and not pairs.same_site[pair]
            close[query] += is_close and pairs.other[pair] < query


@kernel
def density_of(table: Table) -> Density:
    """Measure the stream around the last row's slot."""
    slots, reprint, closes = table.slots, table.reprint, table.close
    now, close, articles, crowding = slots[-1], 0, 0, 0.0
    for row in range(len(slots)):
        counts = (abs(slots[row] - now) <= _SPAN_SECONDS) & ~reprint[row]
        close += closes[row] * counts
        crowding += table.crowding[row] * counts
        articles += counts
    share = 2 * close / (articles + _ENOUGH_ARTICLES) ** 2
    closeness, size = _on_log_scale(share, *_SHARES), _on_log_scale(articles, *_SIZES)
    excess = 3 * crowding / max(articles, 1) - max(size, _LEAST_CROWDING)
    # It fades out for the smallest streams and the larger ones.
    extent = min((articles / _ENOUGH_ARTICLES) ** 2, (_LARGEST_SELECTION - size) / 0.2, 1)
    return Density(closeness, size, min(max(excess, 0), 1) * max(extent, 0))


@kernel
def _on_log_scale(value: float, least: float, most: float) -> float:
    return float(np.log(min(max(value, least), most) / least) / np.log(most / least))
