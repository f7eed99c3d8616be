"""Articles as the gist route sees them: weighted bags of entities and themes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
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
    Kind("persons", "person:", 1.0, 10, 5),
    Kind("organizations", "organization:", 1.0, 10, 4),
    Kind("locations", "place:", 1.0, 10, 4),
    Kind("themes", "theme:", 0.3, 24, 5),
)
MAX_TOKENS = sum(kind.kept for kind in KINDS)
HALF_WEIGHT_RANK = 8.0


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
    index: dict[bytes, int] = {}
    columns = zip(*(_mentions(articles, kind, index) for kind in KINDS), strict=True)
    owners, ids, weights, paired = map(np.concatenate, columns)
    order = np.argsort(owners, kind="stable")
    # Two spellings may have become one token, which then counts once.
    _, firsts = np.unique(owners[order] * len(index) + ids[order], return_index=True)
    order = order[np.sort(firsts)]
    keys = np.fromiter(map(xxh3_64_intdigest, index), np.uint64, len(index)) | np.uint64(1)
    starts = np.searchsorted(owners[order], np.arange(len(articles) + 1))
    return Tokens(list(index), keys, starts, ids[order], weights[order], paired[order])


def _mentions(
    articles: Sequence[Article], kind: Kind, index: dict[bytes, int]
) -> tuple[Ints, Ints, Floats, Bools]:
    """List one kind's mentions as (article, id, weight, paired), adding new names to `index`."""
    lists = [texts[: kind.kept] for texts in map(attrgetter(kind.field), articles)]
    texts = list(chain.from_iterable(lists))
    id_of = {
        text: index.setdefault(_name(kind.prefix, text), len(index))
        for text in dict.fromkeys(texts)
    }
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    owners, ranks = np.nonzero(np.arange(kind.kept) < lengths[:, None])
    ids = np.fromiter(map(id_of.__getitem__, texts), np.int64, len(texts))
    weights = kind.weight / (1 + ranks / HALF_WEIGHT_RANK)
    return owners, ids, weights.astype(np.float32), ranks < kind.paired


def _name(prefix: str, text: str) -> bytes:
    name = (prefix + text.lower()).encode(errors="replace")
    if len(name) <= NAME_BYTES:
        return name
    # Long names often start alike, so a digest keeps them apart once they are cut.
    digest = f"~{xxh3_64_hexdigest(name)[:6]}"
    return (name[: NAME_BYTES - len(digest)].decode(errors="ignore") + digest).encode()
