"""How well a score ranks the pairs that belong together above those that do not."""

import msgspec
import numpy as np
from sklearn import metrics

from newsvec.models.arrays import Floats

BINS = 1 << 16
_CURVE_POINTS = 101


class Ranking(msgspec.Struct):
    """Areas under the two curves, and the curves.

    Attributes:
        pr_auc: Average precision.
        precision: At each of 101 evenly spaced recalls.
        true_positive_rate: At each of 101 evenly spaced false-positive rates.
    """

    pr_auc: float
    roc_auc: float
    precision: list[float]
    true_positive_rate: list[float]


def histogram(cosines: Floats) -> Floats:
    """Count cosines in `BINS` steps from -1 to 1, so that any number of pairs can be pooled."""
    bins = np.clip(((cosines + 1) * (BINS / 2)).astype(np.int32), 0, BINS - 1)
    return np.bincount(bins, minlength=BINS).astype(np.float64)


def rank(counts: Floats) -> Ranking | None:
    """Score the (2, BINS) histograms of negative and of positive pairs. None if either is empty."""
    if not counts.any(axis=1).all():
        return None
    positive, score = np.nonzero(counts)
    weight = counts[positive, score]
    precision, recall, _ = metrics.precision_recall_curve(positive, score, sample_weight=weight)
    false_rate, true_rate, _ = metrics.roc_curve(positive, score, sample_weight=weight)
    grid = np.linspace(0, 1, _CURVE_POINTS)
    # scikit-learn lists recall from 1 down to a last point of 0 that no threshold gives.
    reached = np.searchsorted(recall[-2::-1], grid.clip(1e-12, recall[0]))
    return Ranking(
        pr_auc=float(metrics.average_precision_score(positive, score, sample_weight=weight)),
        roc_auc=float(metrics.auc(false_rate, true_rate)),
        precision=precision[-2::-1][reached].round(4).tolist(),
        true_positive_rate=np.interp(grid, false_rate, true_rate).round(4).tolist(),
    )
