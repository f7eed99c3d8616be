"""An article's terms: its distinct words, each with the emphasis that the article gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from newsvec.models.arrays import Bools, Floats, Ints
from newsvec.models.article import Article
from newsvec.models.verbatim.mentions import NAME, PLACE, THEME, Mentions, find_mentions
from newsvec.models.verbatim.weights import mention_weights


class Kind(IntEnum):
    """What a term is. Each word of a name or a place is a term of its own."""

    WORD = 0
    NAME = 1
    PLACE = 2
    THEME = 3


@dataclass(frozen=True)
class Terms:
    """The terms of n articles. Article i has the entries from `starts[i]` to `starts[i + 1]`.

    A GKG row has about 40 entries and a bare headline about 12. An article may have none.

    Attributes:
        starts: int32, (n + 1,).
        keys: Each entry's hash: uint32, distinct and ascending within an article.
        labels: What to show as evidence: the word, the whole name, or "" for a theme.
        kinds: The `Kind` of each entry: uint8.
        emphasis: How much the article makes of it, for the words and the meaning: (entries, 2).
        pieces: Its rows of the static table: uint16, (entries, `MAX_PIECES`).
        sites: The hash of each article's site: uint32, (n,).
        seeds: The hash of each article's id: uint32, (n,).
        fingerprints: Of its headline and its body: uint64, (n, 2); 0 is none. A reprint shares one
            with its original, but so may pages that share only their site's boilerplate.
    """

    starts: Ints
    keys: Ints
    labels: list[str]
    kinds: Ints
    emphasis: Floats
    pieces: Ints
    sites: Ints
    seeds: Ints
    fingerprints: Ints

    @property
    def is_name(self) -> Bools:
        return np.asarray((self.kinds == Kind.NAME) | (self.kinds == Kind.PLACE))


def extract_terms(articles: Sequence[Article]) -> Terms:
    """Return the terms of `articles`. Each article's terms depend on that article alone."""
    mentions = find_mentions(articles)
    first, entry = distinct_terms(mentions)
    squares = mention_weights(mentions) ** 2
    emphasis = np.sqrt([np.bincount(entry, column, len(first)) for column in squares.T]).T
    shown = _mentions_to_show(mentions, first, entry)
    kinds = _kinds(mentions, entry, len(first))
    items = np.where(kinds == Kind.THEME, -1, mentions.item[shown])
    labels = [*mentions.items, ""]
    prints = list(map(_fingerprints, articles, mentions.headlines))
    return Terms(
        starts=np.searchsorted(mentions.article[first], np.arange(len(articles) + 1)).astype("i4"),
        keys=mentions.spellings["key"][first],
        labels=[labels[at] for at in items.tolist()],
        kinds=kinds,
        emphasis=emphasis,
        pieces=mentions.spellings["pieces"][first],
        sites=np.array([xxh32_intdigest(a.source.encode()) for a in articles], np.uint32),
        seeds=np.array([xxh32_intdigest(a.id.encode()) for a in articles], np.uint32),
        fingerprints=np.array(prints, np.uint64).reshape(-1, 2),
    )


def distinct_terms(mentions: Mentions) -> tuple[Ints, Ints]:
    """Return the first mention of each entry of `Terms`, and the entry of each mention."""
    pairs = mentions.article << 32 | mentions.spellings["key"]
    _, first, entry = np.unique(pairs, return_index=True, return_inverse=True)
    return first, entry


def _kinds(mentions: Mentions, entry: Ints, entries: int) -> Ints:
    kinds = np.full(entries, Kind.WORD, np.uint8)
    kinds[entry[mentions.proper_nouns() | (mentions.field == NAME)]] = Kind.NAME
    kinds[entry[mentions.field == PLACE]] = Kind.PLACE
    kinds[entry[mentions.field == THEME]] = Kind.THEME
    return kinds


def _mentions_to_show(mentions: Mentions, first: Ints, entry: Ints) -> Ints:
    """Return each entry's first mention in a name, or else its first of all."""
    named = np.flatnonzero((mentions.field == NAME) | (mentions.field == PLACE))
    shown = np.full(len(first), len(entry))
    np.minimum.at(shown, entry[named], named)
    return np.where(shown < len(entry), shown, first)


def _fingerprints(article: Article, headline: list[str]) -> tuple[int, int]:
    """Sites add their own names at the end of a wire story, so only its start is compared."""
    names = article.names or article.persons + article.organizations
    if len(names) >= 5 and len(article.themes) >= 5:
        body = ";".join(names[:6] + article.themes[:8])
    else:
        body = article.text[:400] if len(article.text) >= 200 else ""
    return _hash(" ".join(headline).lower() if len(headline) >= 5 else ""), _hash(body)


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) if text else 0
