"""A caller's own article, which is embedded or matched but never published."""

from collections.abc import Mapping
from datetime import UTC, datetime

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.json_articles import article_from_json

OwnArticle = Article | Mapping[str, object] | str
"""An article, the fields of one as in JSON Lines (`url` and `time` are optional), or a headline."""

_NO_URL = "https://unpublished.invalid/"


def own_article(given: OwnArticle) -> Article:
    """Return what was given as an `Article`.

    Raises:
        InputError: A field cannot be read, or there is nothing to embed.
    """
    if isinstance(given, Article):
        return given
    fields = {"title": given} if isinstance(given, str) else given
    try:
        article = article_from_json(fields, url=_NO_URL, time=datetime.now(UTC).isoformat())
    except ValueError as error:
        raise InputError(f"The article cannot be read: {error}.") from error
    names = article.persons + article.organizations + article.names + article.locations
    if not (article.title or article.text or names or article.themes or article.url != _NO_URL):
        raise InputError("The article is empty. Give it a title, text or names.")
    return article
