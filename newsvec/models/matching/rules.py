"""What holds of a pair whatever the networks say, since few labelled streams have such pairs."""

import numpy as np

from newsvec.models.arrays import Bools, Floats
from newsvec.models.matching.scorer import PAIR_MEASURES

_EDITION_HOURS = np.log1p(20 / 6)  # on the scale of the measure "hours"


def conflicts(measures: Floats) -> Bools:
    """Say which pairs fill in one wording for two events.

    They are in other countries or places, or are one site's editions for two days.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    is_edition = (of["template"] > 0.4) & (of["hours"] > _EDITION_HOURS)
    # Countries alone do not settle it, since GDELT often puts one town in two of them.
    is_elsewhere = of["swapped_places"] > np.where(of["swapped_countries"] > 0.5, 0.5, 0.7)
    return np.asarray(is_elsewhere | (is_edition & (of["swapped_numbers"] > 0.4)))


def coincidences(measures: Floats) -> Bools:
    """Say which pairs are too little alike to link, though a stream of few stories favours them.

    They share no name, and then either no word while each has names of its own, or only a date.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    has_own = np.maximum(of["other_names"], of["other_places"]) > 0.9
    only_topic = has_own & (of["words"] < 0.02) & (of["cosine"] < 0.2)
    only_date = (of["shared_numbers"] ** 2 > of["words"] / 4) & (of["meaning"] < 0.3)
    return np.asarray((of["shared_names"] < 0.05) & (only_topic | only_date))
