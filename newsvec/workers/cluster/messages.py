"""What the roles send each other after ingest: a batch's chunks, as each role needs them.

A field that only some readers need is compressed by itself, so the others never decode it.
"""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from newsvec.models.features.terms import Features, Terms
from newsvec.models.matching.rows import Rows
from newsvec.models.model import Embedding
from newsvec.streams.slot import Batch
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.cluster.payloads import decompress


class Embedded(msgspec.Struct, kw_only=True):
    """Part `index` of the `count` parts of batch `number`, once its vectors are published.

    Attributes:
        model: The name of the version that embedded it.
        forgotten: The ids of the articles that the batch forgets.
        receipt: What has been published for this part so far.
    """

    number: int
    index: int
    count: int
    time: datetime
    model: str
    forgotten: list[str]
    receipt: Receipt
    compressed_rows: bytes
    compressed_batch: bytes
    compressed_terms: bytes
    embedding: Embedding

    def rows(self) -> Rows:
        """Decode its rows, whose arrays are read-only."""
        return decompress(self.compressed_rows, Rows)


def batch_of(parts: Sequence[Embedded]) -> tuple[Batch, Features]:
    """Join a batch's parts, in order of index. Its terms have only what the matcher reads."""
    batches = [decompress(part.compressed_batch, Batch) for part in parts]
    features = Features([article for batch in batches for article in batch.articles])
    features.terms = Terms.concatenate([decompress(part.compressed_terms, Terms) for part in parts])
    return replace(batches[0], articles=features.articles), features
