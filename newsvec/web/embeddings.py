"""`POST /v1/embeddings`: batches of vectors, in the shape of OpenAI's API."""

from base64 import b64encode
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter
from pydantic import BaseModel, Field

from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.articles import own_articles
from newsvec.streams.limits import MAX_TITLE_CHARS, MIB
from newsvec.web.dependencies import ONE_AT_A_TIME, CurrentNews
from newsvec.web.openapi import json_route

router = APIRouter(prefix="/v1", tags=["Search"])

MAX_INPUTS = 2048
MAX_BODY_BYTES = 16 * MIB


class EmbeddingRequest(BaseModel):
    """Texts or articles to embed."""

    input: Annotated[
        str | list[Any],
        Field(
            description=f"A text, or up to {MAX_INPUTS:,} texts or articles.",
            examples=[["Floods close the port of Examplia"]],
        ),
    ]
    model: Annotated[str, Field(description="Any name. A server has one model.")] = "newsvec"
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: Annotated[int | None, Field(description="Only the model's own is taken.")] = None


class Embedding(msgspec.Struct, tag="embedding", tag_field="object"):
    """A vector of unit length: numbers, or little-endian float32 in base64."""

    index: int
    embedding: list[float] | str


class Usage(msgspec.Struct):
    """How many words, split at white space, the inputs' titles and texts had."""

    prompt_tokens: int
    total_tokens: int


class EmbeddingList(msgspec.Struct, tag="list", tag_field="object"):
    """One vector for each input, in order.

    Attributes:
        model: `SPACE-VERSION`. Vectors can be compared when their space is the same.
    """

    model: str
    data: list[Embedding]
    usage: Usage


@json_route(router, "/embeddings", "POST", max_body_size=MAX_BODY_BYTES, dependencies=ONE_AT_A_TIME)
def create_embeddings(news: CurrentNews, body: EmbeddingRequest) -> EmbeddingList:
    """Embed a batch with the current model, for any of OpenAI's clients. Nothing is stored."""
    inputs = [body.input] if isinstance(body.input, str) else body.input
    if not 0 < len(inputs) <= MAX_INPUTS:
        raise InputError(f"Give from 1 to {MAX_INPUTS:,} inputs.")
    articles = own_articles(list(map(_as_article, inputs)))
    model, vectors = news.model.name, news.embed(articles).astype("<f4")
    if body.dimensions not in (None, vectors.shape[1]):
        raise InputError(f"Vectors have {vectors.shape[1]:,} dimensions, and cannot be shortened.")
    is_base64 = body.encoding_format == "base64"
    data = [
        Embedding(index, b64encode(vector.tobytes()).decode() if is_base64 else vector.tolist())
        for index, vector in enumerate(vectors)
    ]
    words = sum(len(f"{article.title} {article.text}".split()) for article in articles)
    return EmbeddingList(model, data, Usage(words, words))


def _as_article(given: object) -> object:
    """A text is a headline, unless it is too long to be one."""
    if isinstance(given, int | list):
        raise InputError("Send text, not token ids: they are another model's.")
    return {"text": given} if isinstance(given, str) and len(given) > MAX_TITLE_CHARS else given
