"""Recent articles and their event ids, from which the Siamese head's pairs are drawn."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from newsvec.models.arrays import Arrays, Floats, Ints, find, nested, part_of, unit_rows
from newsvec.models.article import Article
from newsvec.models.gist.head import SIF_DIM
from newsvec.models.gist.tables import Ring

MAX_ARTICLES = 1 << 17
MAX_LINKS = 1 << 18
EVENTS_PER_ARTICLE = 8
HELD_OUT_SHARE = 0.2
MAX_PAIRS = 32_768
_INT8_SCALE = 250
"""No coordinate of a SIF vector is likely to pass a half."""


class Examples:
    """The latest articles' SIF vectors, in 8 bits, and the links from event ids to them.

    An article without event ids is kept too, since its mentions may come later.
    """

    def __init__(self, arrays: Arrays) -> None:
        articles: Arrays = {"keys": np.zeros(0, np.uint64), "sif": np.zeros((0, SIF_DIM), np.int8)}
        links = {"events": np.zeros(0, np.int64), "articles": np.zeros(0, np.int64)}
        self._articles = Ring(MAX_ARTICLES, part_of(arrays, "articles") or articles)
        self._links = Ring(MAX_LINKS, part_of(arrays, "links") or links)

    @property
    def links_seen(self) -> int:
        return self._links.total

    def add(self, articles: Sequence[Article], sif: Floats) -> None:
        """Remember articles, with their SIF vectors and the event ids that they came with."""
        rounded = np.rint(sif * _INT8_SCALE).clip(-127, 127)
        numbers = self._articles.append(keys=_keys([a.id for a in articles]), sif=rounded)
        # The lowest ids, so that two articles with long lists keep the same ones.
        events = [sorted(article.events)[:EVENTS_PER_ARTICLE] for article in articles]
        owners = np.repeat(numbers, [len(ids) for ids in events])
        self._links.append(events=_events([e for ids in events for e in ids]), articles=owners)

    def link(self, mentions: Sequence[tuple[int, str]]) -> None:
        """Add (event id, article id) pairs. Those of articles not held are dropped."""
        keys, inverse = np.unique(_keys([article for _, article in mentions]), return_inverse=True)
        places = find(self._articles.held("keys"), keys)[inverse]
        held, newest = places >= 0, self._articles.total - 1
        numbers = newest - (newest - places[held]) % MAX_ARTICLES
        self._links.append(events=_events([event for event, _ in mentions])[held], articles=numbers)

    def split(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return pairs to train on and later pairs to judge by, each (pairs, 2, SIF_DIM).

        No article is on both sides.
        """
        events, numbers = self._links.held("events"), self._links.held("articles")
        held = numbers >= self._articles.total - MAX_ARTICLES
        events, numbers = events[held], numbers[held]
        recent = numbers > (np.quantile(numbers, 1 - HELD_OUT_SHARE) if held.any() else 0)
        older = self._pairs(events[~recent], numbers[~recent], rng)
        return older, self._pairs(events[recent], numbers[recent], rng)

    def arrays(self) -> Arrays:
        return nested(articles=self._articles.arrays(), links=self._links.arrays())

    def _pairs(self, events: Ints, numbers: Ints, rng: np.random.Generator) -> Floats:
        """Chain each event's articles at random, so a big event counts by size, not its square."""
        order = np.lexsort((rng.random(len(events)), events))
        events, numbers = events[order], numbers[order]
        linked = (events[:-1] == events[1:]) & (numbers[:-1] != numbers[1:])
        pairs = np.sort(np.column_stack([numbers[:-1], numbers[1:]])[linked], axis=1)
        pairs = rng.permutation(np.unique(pairs, axis=0))[:MAX_PAIRS]
        sif = self._articles.columns["sif"][pairs.ravel() % MAX_ARTICLES].astype(np.float32)
        return unit_rows(sif).reshape(-1, 2, SIF_DIM)


def _keys(ids: list[str]) -> Ints:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, ids)), np.uint64, len(ids))


def _events(ids: list[int]) -> Ints:
    """Users' own event ids can be any integer, and `hash` folds those into 64 bits."""
    return np.fromiter(map(hash, ids), np.int64, len(ids))
