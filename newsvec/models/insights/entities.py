"""Relates entities to each other and to articles, by co-occurrence.

An entity's vector says which articles mention it, and its neighbours are the nearest by cosine.
Their stability is estimated by bootstrap (Antoniak and Mimno 2018), which these vectors allow
because each resample takes only milliseconds.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import entities_of, every_name, is_variant, name_key

Floats = NDArray[np.float64]  # `models.arrays` would load Numba with the web server

NEAREST = 15
RESAMPLES = 200

_LEAST_STEADINESS = 0.5
_MOST_CANDIDATES = 400
_FEWEST_SITES = 10

_SELDOM = 0.25  # of the share that a name had
_FEWEST_EXPECTED = 3  # with fewer, chance alone often gives none

_PRIOR_WEIGHT = 0.1  # so that a few distant articles do not look unanimous


class Neighbour(msgspec.Struct):
    """An entity that co-occurs with another.

    Attributes:
        closeness: The cosine of the two, from 0 to 1.
        steadiness: The share of resamples in which it was among the 15 nearest, and beyond chance.
    """

    name: str
    closeness: float
    steadiness: float


class Sample(NamedTuple):
    """A sample of articles, and the size of the population that it was drawn from."""

    articles: Sequence[Article]
    total: int


def neighbours(key: str, naming: Sample, everything: Sample) -> list[Neighbour]:
    """Return the steady neighbours of a name, nearest first.

    Each site has one vote, and it is sites that are resampled, so a byline is no neighbour.

    Args:
        key: The name's `name_key`.
        naming: The articles that have the name, without reprints.
        everything: All articles of the same period.
    """
    by_site = len(set(map(publisher_of, everything.articles))) >= _FEWEST_SITES
    names, votes = _votes(key, naming.articles, by_site)
    if not names:
        return []
    others = [entities_of(a) for a in everything.articles if key not in every_name(a)]
    counts = Counter(other for entities in others for other in entities)
    usual = (np.array([counts[other] for other in names]) + 0.5) / (len(others) + 1)
    elsewhere = usual * max(everything.total - naming.total, 0) / naming.total

    voters = len(votes)
    draws = np.random.default_rng(0).multinomial(voters, np.full(voters, 1 / voters), RESAMPLES)
    shares = np.vstack([np.ones(voters), draws]) @ votes / voters  # the first is the sample itself
    closeness = shares / np.sqrt(np.maximum(shares + elsewhere, 1e-12))
    witnesses = (draws > 0).astype(np.float32) @ (votes > 0)
    real = (witnesses > 1) & _beyond_chance(shares[1:] * voters, usual * voters)
    ranks = np.argsort(np.argsort(-closeness[1:] * real, axis=1, kind="stable"), axis=1)
    steadiness = (real & (ranks < NEAREST)).mean(axis=0)
    found = [
        Neighbour(name, round(float(near), 3), round(float(steady), 2))
        for name, near, steady in zip(names.values(), closeness[0], steadiness, strict=True)
        if steady >= _LEAST_STEADINESS
    ]
    return sorted(found, key=lambda each: -each.closeness)[:NEAREST]


def _votes(key: str, articles: Sequence[Article], by_site: bool) -> tuple[dict[str, str], Floats]:
    """Return the candidates, and the share of each voter's articles that have each of them."""
    voters = defaultdict(list)
    for article in articles:
        voters[publisher_of(article) if by_site else article.id].append(entities_of(article))
    written = {k: name for own in voters.values() for each in own for k, name in each.items()}
    tallies = [Counter(other for each in own for other in each) for own in voters.values()]
    support = Counter(other for tally in tallies for other in tally)
    candidates = [k for k, count in support.most_common() if count > 1 and not is_variant(k, key)]
    columns = {other: column for column, other in enumerate(candidates[:_MOST_CANDIDATES])}
    votes = np.zeros((len(voters), len(columns)))
    for row, (tally, own) in enumerate(zip(tallies, voters.values(), strict=True)):
        for other in tally.keys() & columns.keys():
            votes[row, columns[other]] = tally[other] / len(own)
    return {other: written[other] for other in columns}, votes


def _beyond_chance(seen: Floats, expected: Floats) -> np.ndarray:
    """Test each count against Poisson's, allowing for the number of names that could be tried."""
    seen = np.maximum(seen, expected)
    surprise = seen * np.log(seen / expected) - (seen - expected)
    return np.asarray(surprise > math.log(20 * len(expected)))


def seldom_in(
    articles: Sequence[Article], names: Iterable[str], others: Sequence[Article]
) -> list[str]:
    """Return the names that are far less frequent in `articles` than in `others`.

    Absence from `neighbours` does not show this, since a small sample has no stable ones.
    """
    own, theirs = (
        ["|".join(f" {k} " for k in every_name(a)) for a in each] for each in (articles, others)
    )

    def is_seldom(name: str) -> bool:
        key = f" {name_key(name)} "
        expected = len(own) * sum(key in listed for listed in theirs) / len(theirs)
        return (
            expected >= _FEWEST_EXPECTED
            and sum(key in listed for listed in own) < _SELDOM * expected
        )

    return list(filter(is_seldom, names))


class Suggestion(msgspec.Struct):
    """A name that close articles have.

    Attributes:
        score: The share of close sites that have it, weighted by closeness. It is no probability.
        sources: How many of them do.
    """

    name: str
    score: float
    sources: int


def suggest_entities(
    article: Article, close: Sequence[tuple[Article, float]], limit: int = 10
) -> list[Suggestion]:
    """Return entities that close articles name and `article` does not.

    Each site votes once, weighted by its closeness, and the article's own site counts half.
    """
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    voters: dict[str, float] = {}
    written: dict[str, str] = {}
    for other, closeness in close:
        site = publisher_of(other)
        weight = closeness**2 * (0.5 if site == publisher_of(article) else 1)
        voters[site] = max(voters.get(site, 0), weight)
        for key, name in entities_of(other).items():
            votes[key][site] = max(votes[key].get(site, 0), weight)
            written.setdefault(key, name)
    total = sum(voters.values()) + _PRIOR_WEIGHT
    named, title = list(every_name(article)), f" {name_key(article.title)} "
    found: list[Suggestion] = []
    for key in sorted(votes, key=lambda key: -sum(votes[key].values())):
        if len(found) == limit:
            break
        if f" {key} " not in title and not any(is_variant(key, other) for other in named):
            named.append(key)
            score = round(sum(votes[key].values()) / total, 3)
            found.append(Suggestion(written[key], score, len(votes[key])))
    return found
