"""What the roles send each other after ingest: a batch's chunks, as each role needs them.

A field that only some readers need is compressed by itself, so the others never decode it.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Self

import msgspec
from msgspec.structs import replace

from newsvec.models.features.terms import Entries, Features, Terms
from newsvec.models.matching.rows import Rows
from newsvec.models.model import Embedding
from newsvec.models.pretrained import pretrained
from newsvec.models.trainer import PROBES_A_DAY
from newsvec.streams.slot import Batch
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.cluster.payloads import compress, decompress, fragments

CHUNK_ARTICLES = 600


class Part(msgspec.Struct, kw_only=True):
    """Part `index` of the `count` parts of batch `number`. Even an empty batch has one."""

    number: int
    index: int
    count: int


class Chunk(Part, kw_only=True):
    """A part as ingest sends it. Only the first has events, mentions and rejects.

    Attributes:
        start: The place of its first article in the whole batch.
        receipt: What has been published for this part so far.
    """

    start: int
    receipt: Receipt
    compressed_batch: bytes


def chunk_messages(batch: Batch, receipt: Receipt, partitions: int) -> Iterator[Message]:
    """Cut a batch into even chunks, and deal them out among the partitions of `chunks`."""
    count = max(1, math.ceil(len(batch.articles) / CHUNK_ARTICLES))
    size = math.ceil(len(batch.articles) / count)
    for index in range(count):
        start, rest = index * size, _without_tables(batch) if index else batch
        chunk = Chunk(
            number=batch.number,
            index=index,
            count=count,
            start=start,
            receipt=Receipt() if index else receipt,
            compressed_batch=compress(replace(rest, articles=batch.articles[start : start + size])),
        )
        yield from fragments("chunks", chunk, (batch.number + index) % partitions, compressed=False)


class ChunkTerms(Part, kw_only=True):
    """A chunk's terms, for the learner to count.

    Attributes:
        digest: That of the pretrained model whose lexicon cut them.
        batch: It has only the articles that may become drift probes. The first batch has all,
            since their ids name the vector space.
    """

    digest: str
    batch: Batch
    terms: Terms

    @classmethod
    def of(cls, chunk: Chunk, batch: Batch, terms: Terms) -> Self:
        kept = None if chunk.number == 1 else max(PROBES_A_DAY - chunk.start, 0)
        return cls(
            number=chunk.number,
            index=chunk.index,
            count=chunk.count,
            digest=pretrained().digest,
            batch=replace(_without_tables(batch), articles=batch.articles[:kept]),
            terms=terms,
        )


class Embedded(Part, kw_only=True):
    """A chunk whose vectors are published.

    Attributes:
        model: The name of the version that embedded it.
        forgotten: The ids of the articles that the batch forgets.
        receipt: What has been published for this part so far.
    """

    time: datetime
    model: str
    forgotten: list[str]
    receipt: Receipt
    compressed_rows: bytes
    compressed_batch: bytes
    compressed_terms: bytes

    @classmethod
    def of(
        cls, chunk: Chunk, batch: Batch, features: Features, embedding: Embedding, vectors: Receipt
    ) -> Self:
        return cls(
            number=chunk.number,
            index=chunk.index,
            count=chunk.count,
            time=batch.time,
            model=embedding.model,
            forgotten=[each.id for each in batch.forgettings],
            receipt=chunk.receipt + vectors,
            compressed_rows=compress(Rows.of(features, embedding, batch.time)),
            compressed_batch=chunk.compressed_batch,
            compressed_terms=compress(_wording(features.terms)),
        )

    def rows(self) -> Rows:
        """Decode its rows, whose arrays are read-only."""
        return decompress(self.compressed_rows, Rows)


def batch_of(parts: Sequence[Embedded]) -> tuple[Batch, Features]:
    """Join a batch's parts, in order of index. Its terms have only what the matcher reads."""
    batches = [decompress(part.compressed_batch, Batch) for part in parts]
    return joined(batches, [decompress(part.compressed_terms, Terms) for part in parts])


def joined(batches: Sequence[Batch], terms: Sequence[Terms]) -> tuple[Batch, Features]:
    """Return a batch and its features, from those of its parts. Nothing is cut again."""
    articles = list(chain.from_iterable(batch.articles for batch in batches))
    features = Features(articles)
    features.terms = Terms.concatenate(terms)
    return replace(batches[0], articles=articles), features


def _wording(terms: Terms) -> Terms:
    """Empty the columns from which weights and vectors are made. The rest words the evidence."""
    entries = terms.entries
    empty = Entries._make(column[:0] for column in entries)
    kept = empty._replace(kinds=entries.kinds, spans=entries.spans)
    return dataclasses.replace(terms, entries=kept)


def _without_tables(batch: Batch) -> Batch:
    return replace(batch, events=[], mentions=[], rejects=[])
