"""An article's entities: those that it names, and those that it probably concerns."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import msgspec

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.models.insights.entities import Suggestion, suggest_entities
from newsvec.models.insights.names import entities_of

if TYPE_CHECKING:
    from newsvec.query.replica import Replica

_CLOSE_ARTICLES = 50


class ArticleEntities(msgspec.Struct):
    """The entities that an article names, and others that the articles close to it do."""

    id: str
    named: list[str]
    suggested: list[Suggestion]


def article_entities(
    id: str, replica: "Replica", find: Callable[[list[str]], Mapping[str, Article]]
) -> ArticleEntities:
    """Suggest entities for an article. `find` returns the articles that it knows of some ids.

    Raises:
        InputError: The article is not known.
    """
    hits = [hit for hit in replica.similar(id, _CLOSE_ARTICLES) if hit.id != id]
    articles = find([id, *(hit.id for hit in hits)])
    if id not in articles:
        raise InputError("That article is not among those of the last few days.")
    close = [(articles[hit.id], hit.score) for hit in hits if hit.id in articles]
    named = list(entities_of(articles[id]).values())
    return ArticleEntities(id, named, suggest_entities(articles[id], close))
