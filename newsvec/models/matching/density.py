"""How thickly a stream covers its events: the prior odds that two of its articles share one.

In a feed of the day's top stories, two headlines with a cosine of 0.35 are more often than not on
one event. Among everything that the world's sites publish, they seldom are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from newsvec.models.matching.index import Run
from newsvec.models.matching.pairs import Pairs, ranks_within

_CLOSE_COSINE = 0.5
_CROWD = 16
_SPAN_SECONDS = 24 * 3600
_SHARES = (3e-4, 3e-2)  # of close pairs: from a slot of GDELT to a feed of top stories
_SIZES = (30, 6000)  # beyond these, no labelled stream says what happens
_ENOUGH_ARTICLES = 30  # a stream is sparse until it shows otherwise


class Density(NamedTuple):
    """The stream around a batch. Each is on a log scale from 0 to 1.

    Attributes:
        closeness: The share of its pairs that are close.
        size: How many articles it has in a day.
    """

    closeness: float
    size: float


def note_neighbourhoods(queries: Run, pairs: Pairs) -> None:
    """Fill in the queries' `crowding` and `close`, from their pairs in order of falling cosine."""
    rows = queries.rows
    original = np.flatnonzero(~(pairs.reprint | pairs.other.column("reprint")))
    nearest = original[ranks_within(pairs.query[original]) < _CROWD]
    rows.crowding[:] = np.bincount(pairs.query[nearest], pairs.cosine[nearest], len(rows)) / _CROWD
    close = (pairs.earlier & ~pairs.same_site & (pairs.cosine >= _CLOSE_COSINE))[original]
    rows.close[:] = np.bincount(pairs.query[original[close]], minlength=len(rows))


def density_of(runs: Sequence[Run]) -> Density:
    """Measure the stream around the last run's last slot."""
    now, close, articles = runs[-1].rows.slots[-1], 0, 0
    for run in runs:
        if run.slots[0] - _SPAN_SECONDS <= now <= run.slots[-1] + _SPAN_SECONDS:
            counted = (np.abs(run.rows.slots - now) <= _SPAN_SECONDS) & ~run.rows.reprint
            close += int(run.rows.close.sum(where=counted))
            articles += int(np.count_nonzero(counted))
    share = 2 * close / (articles + _ENOUGH_ARTICLES) ** 2
    return Density(_on_log_scale(share, _SHARES), _on_log_scale(articles, _SIZES))


def _on_log_scale(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(np.log(max(value, ends[0])), np.log(ends), (0, 1)))
