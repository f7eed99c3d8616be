"""Embedder: publishes vectors. It has no state, so any number of copies can share the work."""

from collections.abc import Sequence
from datetime import datetime

from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.model import DIM, DTYPE, PARTS, Embedding, Model
from newsvec.streams.records import Records, VectorRecord


def embed(
    model: Model, features: Features, now: datetime, *, backfill: bool
) -> tuple[Embedding, Records]:
    """Embed a batch, or any part of one, with the version of the model that has its number."""
    embedding = model.embed(features)
    return embedding, {"vectors": _records(features.articles, embedding, now, backfill)}


def _records(
    articles: Sequence[Article], embedding: Embedding, now: datetime, backfill: bool
) -> list[VectorRecord]:
    dtype = DTYPE.name
    return [
        VectorRecord(
            id=article.id,
            url=article.url,
            time=article.time,
            model=embedding.model,
            dim=DIM,
            dtype=dtype,
            parts=PARTS,
            vector=vector.tobytes(),
            revision=article.revision,
            published_at=now,
            backfill=backfill,
        )
        for article, vector in zip(articles, embedding.vectors, strict=True)
    ]
