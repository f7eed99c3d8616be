"""An article's own words: from its headline, lead text, URL and names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.article import Article
from newsvec.models.verbatim.headline import clean_headline
from newsvec.models.verbatim.static import pieces_of

MAX_TERMS = 64
_WORD = re.compile(r"[^\W_]{2,30}")


@dataclass(frozen=True)
class Terms:
    """The terms of n articles. Article i has the entries from `starts[i]` to `starts[i + 1]`.

    Attributes:
        starts: int32, (n + 1,).
        keys: Each entry's hash: uint32, distinct and ascending within an article.
        labels: What to show as evidence: the word or, for a word of a name, the whole name.
        is_name: Whether the entry is a word of a name.
        emphasis: How much the article makes of the entry: float32.
        sites: The hash of each article's site: uint32, (n,).
        fingerprints: uint64, (n, 2); 0 is none. Articles that share one are reprints.
        piece_starts: Like `starts`, for `pieces`.
        pieces: The headlines, as rows of the static table: int32.
    """

    starts: Ints
    keys: Ints
    labels: list[str]
    is_name: Bools
    emphasis: Floats
    sites: Ints
    fingerprints: Ints
    piece_starts: Ints
    pieces: Ints


def extract_terms(articles: Sequence[Article]) -> Terms:
    """Return the terms of `articles`. Each has at least one."""
    starts, piece_starts, pieces, prints = [0], [0], [], []
    entries: list[tuple[int, tuple[float, str, bool]]] = []
    for article in articles:
        words = _WORD.findall(clean_headline(article.title, article.source))
        bag = {_key(word): (1.0, word.lower(), False) for word in words}
        for rank, name in enumerate((article.names or article.persons)[:20]):
            for word in _WORD.findall(name):
                weight = bag.get(_key(word), (0.0,))[0] + 0.7 / (1 + 0.2 * rank)
                bag[_key(word)] = (min(weight, 1.5), name, True)
        bag = bag or {_key(article.id): (1.0, "", False)}
        entries += sorted(list(bag.items())[:MAX_TERMS])
        starts.append(len(entries))
        pieces += [piece for word in words for piece in _pieces(word)]
        piece_starts.append(len(pieces))
        body = f"{article.word_count}{article.names}" if len(article.names) > 4 else ""
        headline = " ".join(words).lower() if len(words) > 5 else ""
        prints.append([xxh3_64_intdigest(t.encode()) if t else 0 for t in (headline, body)])
    return Terms(
        starts=np.array(starts, np.int32),
        keys=np.array([key for key, _ in entries], np.uint32),
        labels=[entry[1] for _, entry in entries],
        is_name=np.array([entry[2] for _, entry in entries], np.bool_),
        emphasis=np.array([entry[0] for _, entry in entries], np.float32),
        sites=np.array([xxh32_intdigest(a.source.encode()) for a in articles], np.uint32),
        fingerprints=np.array(prints, np.uint64).reshape(-1, 2),
        piece_starts=np.array(piece_starts, np.int32),
        pieces=np.array(pieces, np.int32),
    )


@lru_cache(1 << 17)
def _key(word: str) -> int:
    return xxh32_intdigest(word.lower().removesuffix("s").encode())


_pieces = lru_cache(1 << 17)(pieces_of)
