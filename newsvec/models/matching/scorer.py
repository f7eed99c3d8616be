"""The probability that a pair of articles reports the same event.

A network is told how alike the two are, what sets them apart, and what their neighbourhoods look
like. It is asked twice: to find the links that stories are made of, and then, knowing whether the
two ended in one story, for the score that is published.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats, kernel, prefetch
from newsvec.models.features.terms import Kind
from newsvec.models.matching.density import Density
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.rows import Table
from newsvec.models.network import Network

PAIR_MEASURES = (
    "cosine", "words", "meaning", "gist", "shared_names", "shared_phrases", "shared_numbers",
    "other_names", "other_places", "other_numbers", "other_words", "other_countries",
    "swapped_names", "swapped_places", "swapped_numbers", "swapped_countries",
    "same_site", "template",
    "hours", "across_languages", "translated", "listed", "terms",
    "rank", "below_best", "least_crowding", "most_crowding", "closeness", "size",
    "selection", "same_story", "other_story",
)  # fmt: skip

_MEASURES = len(PAIR_MEASURES)
_WORD, _NUMBER, _NAME, _PLACE, _THEME, _PHRASE = map(int, Kind)
_SLIGHT_MASS = np.float32(0.015)
_SOME_WORDS = np.float32(0.15)
_AHEAD = 16  # how many pairs ahead memory is asked for


@kernel
def measure(table: Table, pairs: Pairs, density: Density) -> Floats:
    """Return (pairs, `PAIR_MEASURES`). No story is known yet."""
    masses, sizes, translated, crowding = (
        table.masses,
        table.sizes,
        table.translated,
        table.crowding,
    )
    countries, slots, is_reprint = table.countries, table.slots, table.reprint
    measures, f = np.zeros((len(pairs.query), _MEASURES), np.float32), np.float32
    common, apart, own = np.empty((3, masses.shape[1]), np.float32)
    of_count = np.log(np.maximum(np.arange(256), 1)).astype(np.float32)
    last, rank, best = -1, 0, f(0)
    for pair, query in enumerate(pairs.query):
        other, cosine = pairs.other[pair], pairs.cosine[pair]
        soon = pairs.other[min(pair + _AHEAD, len(measures) - 1)]
        prefetch(masses, soon * masses.shape[1])
        prefetch(translated, soon)
        prefetch(crowding, soon)
        prefetch(countries, soon)
        prefetch(slots, soon)
        prefetch(sizes, soon)
        if query != last:
            last, rank, best = query, 0, f(0)
        is_copy = pairs.reprint[pair] or is_reprint[other]
        best = best if is_copy else max(best, cosine)
        for kind in range(len(common)):
            ours, theirs = pairs.shared[pair, 0, kind], pairs.shared[pair, 1, kind]
            common[kind] = np.sqrt(ours * theirs)
            unshared = max(min(masses[query, kind] - ours, masses[other, kind] - theirs), f(0))
            # Each has its own, and they share few; and each has one that the other lacks.
            apart[kind] = unshared / (unshared + common[kind] + _SLIGHT_MASS)
            own[kind] = unshared / (unshared + f(2) * _SLIGHT_MASS)
        # One wording, filled in with other names, tells of two events. So does a site's template.
        wording = common[_WORD] / (max(masses[query, _WORD], masses[other, _WORD]) + _SLIGHT_MASS)
        has_countries = countries[query] != 0 and countries[other] != 0
        elsewhere = f(has_countries and countries[query] & countries[other] == 0)
        same_site = f(pairs.same_site[pair])
        hours = f(abs(slots[query] - slots[other])) / f(3600)
        # In a day's selection, the words of each event look common, and so count for too little.
        in_selection = min(pairs.parts[pair, 0] / _SOME_WORDS, f(1)) * max(1 - hours / f(24), f(0))
        values = (
            cosine,
            pairs.parts[pair, 0],
            pairs.parts[pair, 1],
            pairs.parts[pair, 2],
            np.sqrt(common[_NAME] + common[_PLACE]),
            np.sqrt(common[_PHRASE]),
            np.sqrt(common[_NUMBER]),
            apart[_NAME],
            apart[_PLACE],
            apart[_NUMBER],
            apart[_WORD],
            elsewhere,
            own[_NAME] * wording,
            own[_PLACE] * wording,
            own[_NUMBER] * wording,
            elsewhere * wording,
            same_site,
            same_site * f(pairs.common[pair]) / f(max(sizes[query], sizes[other], 1)),
            np.log(f(1) + hours / f(6)),
            abs(translated[query] - translated[other]),
            min(translated[query], translated[other]),
            (f(masses[query, _THEME] > 0) + f(masses[other, _THEME] > 0)) / f(2),
            of_count[max(min(sizes[query], sizes[other], 80), 4)] - of_count[30],
            of_count[min(rank + 1, 255)] / f(4),
            max(best - cosine, f(0)),
            min(crowding[query], crowding[other]),
            max(crowding[query], crowding[other]),
            f(density.closeness),
            f(density.size),
            f(density.selection * in_selection),
        )
        for at in range(len(values)):
            measures[pair, at] = values[at]
        rank += not is_copy
    return measures


def note_stories(measures: Floats, same_story: Bools) -> None:
    """Add to pairs' measures whether each ended in one story."""
    measures[:, -2], measures[:, -1] = same_story, ~same_story


def score(scorer: Network, measures: Floats, pairs: Pairs) -> Floats:
    """Return a probability for each pair. A reprint is certain."""
    odds = np.exp(scorer.apply(measures)[:, 0].clip(max=80))
    return np.where(pairs.reprint, np.float32(1), odds / (1 + odds))
