"""Articles as the gist route sees them: weighted bags of entities and themes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.article import Article

NAME_BYTES = 64


class Kind(NamedTuple):
    """How one field of an article becomes tokens.

    Attributes:
        kept: How many are kept, from the top of the article.
        paired: How many of those are counted in pairs, whose number grows as the square.
    """

    field: str
    prefix: str
    weight: float
    kept: int
    paired: int


KINDS = (
    Kind("persons", "person:", 1.0, 16, 4),
    Kind("organizations", "organization:", 1.0, 12, 3),
    Kind("locations", "place:", 1.0, 12, 4),
    Kind("themes", "theme:", 0.6, 24, 8),
)
MAX_TOKENS = sum(kind.kept for kind in KINDS)
HALF_WEIGHT_RANK = 16.0


@dataclass(frozen=True)
class Tokens:
    """The tokens of a batch, laid out like a sparse matrix with a row for each article.

    Attributes:
        names: The distinct tokens in UTF-8, such as b"person:ada lovelace".
        keys: A 64-bit hash of each name, never zero.
        starts: Article `i` has the mentions from `starts[i]` up to `starts[i + 1]`.
        ids: Each mention's index into `names` and `keys`.
        weights: Each mention's weight, by its kind and its place in the article.
        paired: Whether the mention is counted in pairs.
    """

    names: list[bytes]
    keys: Ints
    starts: Ints
    ids: Ints
    weights: Floats
    paired: Bools

    def __len__(self) -> int:
        return len(self.starts) - 1

    def owners(self) -> Ints:
        """Return the article of each mention."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))


def tokenize(articles: Sequence[Article]) -> Tokens:
    """Turn articles into tokens. An article's tokens depend on that article alone."""
    names: list[bytes] = []
    columns = zip(*(_mentions(articles, kind, names) for kind in KINDS), strict=True)
    owners, spellings, weights, paired = map(np.concatenate, columns)
    hashes = np.fromiter(map(xxh3_64_intdigest, names), np.uint64, len(names)) | np.uint64(1)
    keys, firsts, id_of = np.unique(hashes, return_index=True, return_inverse=True)
    ids = id_of[spellings]
    # This orders an article's tokens by key, and counts two spellings of one token once.
    _, order = np.unique(owners * len(keys) + ids, return_index=True)
    starts = np.searchsorted(owners[order], np.arange(len(articles) + 1))
    names = list(map(names.__getitem__, firsts.tolist()))
    return Tokens(names, keys, starts, ids[order], weights[order], paired[order])


def _mentions(
    articles: Sequence[Article], kind: Kind, names: list[bytes]
) -> tuple[Ints, Ints, Floats, Bools]:
    """List one kind's mentions as (article, name, weight, paired), and add to `names`."""
    field, prefix, weight, kept, paired = kind
    lists = [texts[:kept] for texts in map(attrgetter(field), articles)]
    places: dict[str, int] = defaultdict(count(len(names)).__next__)
    spellings = np.fromiter(map(places.__getitem__, chain.from_iterable(lists)), np.int64)
    whole = [(prefix + text.lower()).encode("utf-8", "replace") for text in places]
    names += [name if len(name) <= NAME_BYTES else _shortened(name) for name in whole]
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    owners, ranks = np.nonzero(np.arange(kept) < lengths[:, None])
    weights = weight / (1 + ranks / HALF_WEIGHT_RANK)
    return owners, spellings, weights.astype(np.float32), ranks < paired


def _shortened(name: bytes) -> bytes:
    """Cut a name to fit. Long names often start alike, so a digest keeps them apart."""
    digest = f"~{xxh3_64_hexdigest(name)[:6]}"
    return (name[: NAME_BYTES - len(digest)].decode(errors="ignore") + digest).encode()
