"""The probability that a pair of articles reports the same event."""

import numpy as np

from newsvec.models.arrays import Floats
from newsvec.models.matching.pairs import Pairs


def score(pairs: Pairs) -> Floats:
    """Return a probability for each pair. A reprint is certain."""
    logit = 16 * pairs.cosine - 1.5 * pairs.same_site - 7.5
    return np.where(pairs.reprint, 1, 1 / (1 + np.exp(-logit))).astype(np.float32)
