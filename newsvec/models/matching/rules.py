"""What holds of a pair whatever the networks say, since few labelled streams have such pairs."""

import numpy as np

from newsvec.models.arrays import Bools, Floats
from newsvec.models.matching.scorer import PAIR_MEASURES

# These are on the scale of the measure "hours".
_EDITION_HOURS = np.log1p(20 / 6)
_BREAKING_HOURS = np.log1p(3 / 6)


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


def lookalikes(measures: Floats) -> Bools:
    """Say which pairs tell only of one kind of event, such as two fires, in a stream of many.

    They share no name and hardly a word, and either each has its own names or they are hours apart.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    has_own = np.maximum(of["other_names"], of["other_places"]) > 0.9
    is_another = has_own & (of["cosine"] < 0.35)
    is_later = (of["hours"] > _BREAKING_HOURS) & (of["cosine"] < 0.3)
    shares_little = (of["shared_names"] < 0.05) & (of["words"] < 0.1)
    return np.asarray(shares_little & (is_another | is_later) & (of["closeness"] < 0.5))


def paraphrases(measures: Floats) -> Bools:
    """Say which pairs mean much the same in one language, with no word shared and no name at odds.

    The network finds about even odds for the best of them, so other news decides it by chance.
    """
    of = dict(zip(PAIR_MEASURES, measures.T, strict=True))
    is_reworded = (of["words"] < 0.02) & (of["meaning"] > 0.35) & (of["across_languages"] < 0.1)
    return np.asarray(is_reworded & (np.maximum(of["other_names"], of["other_places"]) < 0.5))
