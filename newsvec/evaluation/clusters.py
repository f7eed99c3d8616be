"""How well story ids agree with labelled stories."""

from collections import Counter
from collections.abc import Hashable, Sequence

import msgspec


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
