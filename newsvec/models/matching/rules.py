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

    They share no name, and then either hardly a word while each has its own, or only a date.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    has_own = np.maximum(of["other_names"], of["other_places"]) > 0.9
    only_topic = (of["words"] < 0.02) & (of["cosine"] < 0.2)
    only_word = (of["words"] < 0.1) & (of["meaning"] < 0.25)
    in_numbers = of["shared_numbers"] ** 2 / np.maximum(of["words"], 1e-6)
    is_dated = (in_numbers > 0.7) & (of["meaning"] < 0.5) & (of["across_languages"] < 0.1)
    only_date = is_dated | (in_numbers > 0.25) & (of["meaning"] < 0.3)
    return np.asarray(
        (of["shared_names"] < 0.05) & (has_own & (only_topic | only_word) | only_date)
    )


def paraphrases(measures: Floats) -> Bools:
    """Say which pairs mean much the same in one language, with no word shared and no name at odds.

    The network finds about even odds for the best of them, so other news decides it by chance.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    is_reworded = (of["words"] < 0.02) & (of["meaning"] > 0.35) & (of["across_languages"] < 0.1)
    return np.asarray(is_reworded & (np.maximum(of["other_names"], of["other_places"]) < 0.5))
