"""The figures of an evaluation: ranking curves, B-cubed, match quality and significance tests."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import stats
from sklearn import metrics
from sklearn.metrics import brier_score_loss

from newsvec.models.arrays import Bools, Floats, Ints

BINS = 1 << 16
_CURVE_POINTS = 101

_CALIBRATION_BINS = 10

ALPHA = 0.05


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


class BCubed(msgspec.Struct):
    """Precision and recall, each averaged over articles, and their harmonic mean."""

    precision: float
    recall: float
    f1: float


def b_cubed(
    found: Sequence[Hashable], true: Sequence[Hashable], days: Sequence[Hashable]
) -> BCubed:
    """Score a grouping (Bagga and Baldwin 1998), comparing each article with those of its day."""
    found_sizes = Counter(zip(days, found, strict=True))
    true_sizes = Counter(zip(days, true, strict=True))
    overlaps = Counter(zip(days, found, true, strict=True)).items()
    precision = sum(n * n / found_sizes[day, story] for (day, story, _), n in overlaps) / len(days)
    recall = sum(n * n / true_sizes[day, story] for (day, _, story), n in overlaps) / len(days)
    return BCubed(precision, recall, 2 * precision * recall / (precision + recall))


class Links(NamedTuple):
    """Published matches, from the article numbered `source` to the one numbered `target`."""

    source: Ints
    target: Ints
    score: Floats
    same_event: Bools


class CalibrationBin(msgspec.Struct):
    """The matches whose scores fall in one tenth of the range: their mean, and the share right."""

    score: float
    right: float
    matches: int


class LinkFigures(msgspec.Struct):
    """The figures of the published matches. A figure is None when it has nothing to count.

    Attributes:
        published: The pairs that were published as the same event. The others were as reprints.
        precision: The share of those that are of one story.
        true_pairs: The pairs of one story that are within the window of each other.
        recall: The share of those that were published, as either kind.
        article_recall: Of the articles with a partner in their slot or the window before it, the
            share that were given at least one. Unlike `recall`, it is not held down in large
            stories by the limit on an article's matches.
        calibration_error: The mean gap between a bin's score and its share right, over matches.
    """

    published: int
    precision: float | None
    true_pairs: int
    recall: float | None
    article_recall: float | None
    brier: float | None
    calibration_error: float | None
    calibration: list[CalibrationBin]


def score_links(links: Links, stories: Ints, seconds: Ints, window_seconds: int) -> LinkFigures:
    """Score matches among articles, given each one's true story and the time of its slot.

    A pair that was published from both of its ends counts once.
    """
    right = stories[links.source] == stories[links.target]
    in_window = np.abs(seconds[links.source] - seconds[links.target]) <= window_seconds
    true_pairs, has_partner = _partners(stories, seconds, window_seconds)
    found = _once(links, right & in_window)
    given_partner = np.isin(np.flatnonzero(has_partner), links.source[right])

    published = _once(links, links.same_event)
    scores, outcomes = links.score[published], right[published]
    bins = _calibration(scores, outcomes)
    gaps = sum(abs(each.score - each.right) * each.matches for each in bins)
    return LinkFigures(
        published=len(published),
        precision=_share(outcomes.sum(), len(published)),
        true_pairs=true_pairs,
        recall=_share(len(found), true_pairs),
        article_recall=_share(given_partner.sum(), len(given_partner)),
        brier=float(brier_score_loss(outcomes, scores, pos_label=True)) if bins else None,
        calibration_error=_share(gaps, len(published)),
        calibration=bins,
    )


def _share(part: float, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _once(links: Links, chosen: Bools) -> Ints:
    """Return the places of the chosen links, keeping the first of each pair."""
    places = np.flatnonzero(chosen)
    source, target = links.source[places], links.target[places]
    pairs = np.minimum(source, target) << 32 | np.maximum(source, target)
    return places[np.unique(pairs, return_index=True)[1]]


def _partners(stories: Ints, seconds: Ints, window_seconds: int) -> tuple[int, Bools]:
    """Return how many true pairs the window allows, and which articles could be matched."""
    elapsed = seconds - seconds.min()
    window = min(window_seconds, int(elapsed.max()))
    # One line holds all stories, each further from the next than the window reaches.
    places = stories * (int(elapsed.max()) + window + 1) + elapsed
    line = np.sort(places)
    true_pairs = np.arange(len(line)) - np.searchsorted(line, line - window)
    in_reach = np.searchsorted(line, places, "right") - np.searchsorted(line, places - window)
    return int(true_pairs.sum()), in_reach > 1


def _calibration(scores: Floats, right: Bools) -> list[CalibrationBin]:
    bins = np.minimum((scores * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return [
        CalibrationBin(float(scores[held].mean()), float(right[held].mean()), int(held.sum()))
        for held in (bins == number for number in np.unique(bins))
    ]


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
