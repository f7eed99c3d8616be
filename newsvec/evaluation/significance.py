"""Whether some methods beat others across periods (Demšar 2006)."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from scipy import stats

ALPHA = 0.05


class Comparison(msgspec.Struct):
    """Friedman's test that all methods rank alike, and Nemenyi's for each two of them.

    Attributes:
        mean_ranks: Rank 1 is the best.
        critical_difference: Mean ranks that are further apart differ at the level `ALPHA`.
    """

    periods: int
    friedman_statistic: float
    friedman_p: float
    mean_ranks: dict[str, float]
    critical_difference: float
    nemenyi_p: dict[str, dict[str, float]]


def compare(scores: Mapping[str, Sequence[float]]) -> Comparison | None:
    """Compare methods by their score in each period, where higher is better.

    Returns None with fewer than three methods or two periods, or when nothing ever differs.
    """
    table = np.array(list(scores.values()), ndmin=2)
    methods, periods = table.shape
    if methods < 3 or periods < 2 or (table == table[0]).all():
        return None
    friedman = stats.friedmanchisquare(*table)
    ranks = stats.rankdata(-table, axis=0).mean(axis=1)
    error = np.sqrt(methods * (methods + 1) / (12 * periods))
    spread = stats.studentized_range(methods, np.inf)
    p_values = spread.sf(np.abs(ranks[:, None] - ranks) / error).tolist()
    return Comparison(
        periods=periods,
        friedman_statistic=float(friedman.statistic),
        friedman_p=float(friedman.pvalue),
        mean_ranks=dict(zip(scores, ranks.tolist(), strict=True)),
        critical_difference=float(spread.isf(ALPHA) * error),
        nemenyi_p={
            name: dict(zip(scores, row, strict=True))
            for name, row in zip(scores, p_values, strict=True)
        },
    )
