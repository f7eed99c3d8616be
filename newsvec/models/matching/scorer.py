"""The probability that a pair of articles reports the same event.

A network is told how alike the two are, what sets them apart, and what their neighbourhoods look
like. It is asked twice: to find the links that stories are made of, and then, knowing whether the
two ended in one story, for the score that is published.
"""

import numpy as np
from scipy.special import expit

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.features.terms import Kind
from newsvec.models.matching.density import Density
from newsvec.models.matching.pairs import Pairs, ranks_within, strongest
from newsvec.models.matching.rows import Rows
from newsvec.models.network import Network

PAIR_MEASURES = (
    "cosine", "words", "meaning", "gist", "shared_names", "shared_phrases", "shared_numbers",
    "other_names", "other_places", "other_numbers", "other_words", "other_countries",
    "swapped_names", "swapped_places", "swapped_numbers", "swapped_countries",
    "same_site", "template",
    "hours", "across_languages", "translated", "listed", "terms",
    "rank", "below_best", "least_crowding", "most_crowding", "closeness", "size",
    "same_story", "other_story",
)  # fmt: skip

_LEAST_COSINE = 0.12
_MOST_SCORED = 64
_SLIGHT_MASS = 0.015


def worth_scoring(pairs: Pairs) -> Pairs:
    """Return the pairs with a chance, by query and falling cosine. Reprints crowd out no other."""
    is_copy = pairs.reprint | pairs.other.column("reprint")
    kept = [
        strongest(pairs, pairs.cosine * chosen, _LEAST_COSINE, _MOST_SCORED)
        for chosen in (~is_copy, is_copy)
    ]
    places = np.union1d(np.concatenate(kept), np.flatnonzero(pairs.reprint & pairs.earlier))
    order = np.lexsort((-pairs.other.numbers[places], -pairs.cosine[places], pairs.query[places]))
    return pairs.take(places[order])


def measure(queries: Rows, pairs: Pairs, density: Density) -> Floats:
    """Return (pairs, `PAIR_MEASURES`) for what `worth_scoring` kept. No story is known yet."""
    query, other = pairs.query, pairs.other

    def both(column: str) -> Floats:
        return np.stack([getattr(queries, column)[query], other.column(column)])

    masses, shared = both("masses").transpose(2, 0, 1), pairs.shared.transpose(2, 1, 0)
    common, unshared = np.sqrt(shared[:, 0] * shared[:, 1]), (masses - shared).min(axis=1).clip(0)
    apart = unshared / (unshared + common + _SLIGHT_MASS)  # each has its own, and they share few
    own = unshared / (unshared + 2 * _SLIGHT_MASS)  # each has one that the other lacks
    # The same wording, filled in with other names, tells of two events. So does a site's template.
    wording = common[Kind.WORD] / (masses[Kind.WORD].max(axis=0) + _SLIGHT_MASS)
    sizes, translated, crowding = both("sizes"), both("translated"), both("crowding")
    template = pairs.same_site * pairs.common / sizes.max(axis=0, initial=1)
    ours, theirs = queries.countries[query], other.column("countries")
    elsewhere = (ours != 0) & (theirs != 0) & (ours & theirs == 0)
    is_copy = pairs.reprint | other.column("reprint")
    best = np.zeros(len(queries), np.float32)
    np.maximum.at(best, query[~is_copy], pairs.cosine[~is_copy])
    columns = [
        pairs.cosine,
        *pairs.parts.T,
        np.sqrt(common[Kind.NAME] + common[Kind.PLACE]),
        np.sqrt(common[Kind.PHRASE]),
        np.sqrt(common[Kind.NUMBER]),
        *apart[[Kind.NAME, Kind.PLACE, Kind.NUMBER, Kind.WORD]],
        elsewhere,
        *(own[[Kind.NAME, Kind.PLACE, Kind.NUMBER]] * wording),
        elsewhere * wording,
        pairs.same_site,
        template,
        np.log1p(np.abs(queries.slots[query] - other.column("slots")) / (6 * 3600)),
        np.abs(translated[0] - translated[1]),
        translated.min(axis=0),
        (masses[Kind.THEME] > 0).mean(axis=0),
        np.log(sizes.min(axis=0).clip(4, 80) / 30),
        np.log1p(_original_ranks(query, is_copy)) / 4,
        (best[query] - pairs.cosine).clip(0),
        crowding.min(axis=0),
        crowding.max(axis=0),
        *density,
    ]
    measures = np.zeros((len(pairs), len(PAIR_MEASURES)), np.float32)
    for at, column in enumerate(columns):
        measures[:, at] = column
    return measures


def _original_ranks(query: Ints, is_copy: Bools) -> Ints:
    """Return how many of its query's closer candidates are not reprints."""
    before: Ints = np.cumsum(~is_copy) - ~is_copy
    return np.asarray(before - before[np.arange(len(query)) - ranks_within(query)])


def with_stories(measures: Floats, same_story: Bools) -> Floats:
    """Return the measures of pairs whose stories are known."""
    return np.column_stack([measures[:, :-2], same_story, ~same_story])


def score(scorer: Network, measures: Floats, pairs: Pairs) -> Floats:
    """Return a probability for each pair. A reprint is certain."""
    return np.where(pairs.reprint, np.float32(1), expit(scorer.apply(measures)[:, 0]))
