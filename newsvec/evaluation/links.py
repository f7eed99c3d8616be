"""How many published matches are right, how many are missed, and what their scores are worth."""

from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.metrics import brier_score_loss

from newsvec.models.arrays import Bools, Floats, Ints

_CALIBRATION_BINS = 10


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
