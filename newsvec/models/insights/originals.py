"""Leaves the reprints out of a sample."""

from collections.abc import Sequence

from newsvec.models.article import Article
from newsvec.models.model import Features


def originals(articles: Sequence[Article]) -> list[Article]:
    """Return the articles that repeat no earlier one, by the matcher's own fingerprints."""
    kept: dict[str, Article] = {}
    seen: set[int] = set()
    prints = Features(articles).terms.fingerprints.tolist() if articles else []
    for article, own in zip(articles, prints, strict=True):
        if seen.isdisjoint(own):
            kept.setdefault(article.id, article)
        seen.update(filter(None, own))
    return list(kept.values())
