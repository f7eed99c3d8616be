"""The entities that an article probably concerns, though it does not name them."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import entities_of, every_name, is_variant, name_key

_DOUBT = 0.1  # A few distant articles must not look unanimous.


class Suggestion(msgspec.Struct):
    """A name that close articles have.

    Attributes:
        score: The share of close sites that have it, weighted by closeness. It is no probability.
        sources: How many of them do.
    """

    name: str
    score: float
    sources: int


def unnamed(
    article: Article, close: Sequence[tuple[Article, float]], limit: int = 10
) -> list[Suggestion]:
    """Let the articles that are close vote, each site once, and the article's own site less."""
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
    total = sum(voters.values()) + _DOUBT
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
