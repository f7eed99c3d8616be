"""An article's terms: its distinct words, phrases and themes, and where each stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh32_intdigest

from newsvec.models.arrays import Bools, Floats, Ints, lean_kernel
from newsvec.models.article import Article
from newsvec.models.features.fields import Field, items_of
from newsvec.models.features.lexicon import PLACE, PROPER, SALIENCE, UNKNOWN, Lexicon, mix
from newsvec.models.features.publisher import publisher_of
from newsvec.models.features.tokenizer import ACRONYM, CAPITAL, NUMBER, TRANSLATED, Words, tokenize
from newsvec.models.features.urls import page_key
from newsvec.models.pretrained import Pretrained, pretrained

PAGE_PRINT = 2
"""The column of `Terms.fingerprints` that the variants of one URL share."""

_FIELDS = len(Field)
_HEADLINE, _SLUG, _TEXT, _PERSON, _ORGANIZATION, _PLACE, _NAME, _THEME = range(_FIELDS)
_MOST_WORDS = (40, 24, 70, 6, 6, 6, 6, 0)  # of one item in each field
_PHRASE_RANKS = (40, 0, 30, 6, 4, 4, 6, 0)  # how far into each field phrases are made
_MOST_MENTIONS = 512
_BUCKETS = 256
_CONTENT_SALIENCE = 0.5  # a word with less, such as "of", is passed over within a collocation


class Kind(IntEnum):
    """What a term is. Each word of a name is a term, and so is the whole name, as a phrase."""

    WORD = 0
    NUMBER = 1
    NAME = 2
    PLACE = 3
    THEME = 4
    PHRASE = 5


class Entries(NamedTuple):
    """A row for each term of each article.

    Attributes:
        keys: The term's hash: uint32, distinct and ascending within an article.
        kinds: Its `Kind`: uint8.
        ranks: Its first place in each `Field`, from 1, or 0 if it is not there: (entries, fields).
        traits: The `Words.traits` of its first mention.
        pieces: Two rows of the static table that stand for it: (entries, 2).
        shares: The weight of each of them.
        spans: Its span in the text, and that of its whole name: (entries, 4).
    """

    keys: Ints
    kinds: Ints
    ranks: Ints
    traits: Ints
    pieces: Ints
    shares: Floats
    spans: Ints


@dataclass(frozen=True)
class Terms:
    """The terms of n articles. Article i has the entries from `starts[i]` to `starts[i + 1]`.

    A GKG row has about 60 entries and a bare headline about 20. An article may have none.

    Attributes:
        is_light: For each entry, whether it is or begins with a word that says little, as "of".
        text: What the entries' spans point into.
        sizes: How many words or items each article has in each `Field`: (n, fields).
        sources: The hash of each article's publisher: uint32.
        seeds: The hash of each article's id: uint32.
        fingerprints: Of its headline, its body and its page: uint64, (n, 3); 0 is none. A reprint
            shares one with its original, but so may pages that share only their site's boilerplate.
        headlines: Each article's `headline_of`, for later stages.
        publishers: Each article's `publisher_of`, likewise.
    """

    starts: Ints
    entries: Entries
    is_light: Bools
    text: str
    sizes: Ints
    sources: Ints
    seeds: Ints
    fingerprints: Ints
    headlines: list[str]
    publishers: list[str]

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the terms of one or more runs of articles, as those of one run."""
        shifts = accumulate((len(part.text) for part in parts), initial=0)
        entries = [
            part.entries._replace(spans=part.entries.spans + shift)
            for part, shift in zip(parts, shifts, strict=False)
        ]
        return cls(
            starts=np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(),
            entries=Entries._make(map(np.concatenate, zip(*entries, strict=True))),
            is_light=np.concatenate([part.is_light for part in parts]),
            text="".join(part.text for part in parts),
            sizes=np.concatenate([part.sizes for part in parts]),
            sources=np.concatenate([part.sources for part in parts]),
            seeds=np.concatenate([part.seeds for part in parts]),
            fingerprints=np.concatenate([part.fingerprints for part in parts]),
            headlines=[headline for part in parts for headline in part.headlines],
            publishers=[publisher for part in parts for publisher in part.publishers],
        )

    def between(self, start: int, end: int) -> Self:
        """Return the terms of some consecutive articles, without copying."""
        articles, entries = slice(start, end), slice(self.starts[start], self.starts[end])
        return replace(
            self,
            starts=self.starts[start : end + 1] - entries.start,
            entries=Entries._make([column[entries] for column in self.entries]),
            is_light=self.is_light[entries],
            sizes=self.sizes[articles],
            sources=self.sources[articles],
            seeds=self.seeds[articles],
            fingerprints=self.fingerprints[articles],
            headlines=self.headlines[articles],
            publishers=self.publishers[articles],
        )

    @cached_property
    def owners(self) -> Ints:
        """The article of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @property
    def is_name(self) -> Bools:
        return np.isin(self.entries.kinds, (Kind.NAME, Kind.PLACE))

    def labels(self, entries: Ints) -> list[str]:
        """Return, for some entries, the listed name that the term is part of, or its spelling."""
        return [self.text[start:end] for start, end in self.entries.spans[entries, 2:].tolist()]


class Features:
    """A batch's articles with their terms, extracted on first use and shared by all stages."""

    def __init__(self, articles: Sequence[Article], model: Pretrained | None = None) -> None:
        self.articles = articles
        self._model = model

    @cached_property
    def terms(self) -> Terms:
        return extract_terms(self.articles, (self._model or pretrained()).lexicon)


def cut_together(batches: Sequence[Features]) -> None:
    """Give several batches their terms now, for the fixed cost of one."""
    terms = Features([article for batch in batches for article in batch.articles]).terms
    bounds = pairwise(accumulate((len(batch.articles) for batch in batches), initial=0))
    for batch, (start, end) in zip(batches, bounds, strict=True):
        batch.terms = terms.between(start, end)


def extract_terms(articles: Sequence[Article], lexicon: Lexicon) -> Terms:
    """Return the terms of `articles`. Each article's terms depend on that article alone."""
    items = items_of(articles)
    text, words = tokenize(items.texts, lexicon, items.prose)
    most = int(2 * np.diff(words.starts)[items.indices].sum())
    entries = Entries(
        keys=np.empty(most, np.uint32),
        kinds=np.zeros(most, np.uint8),
        ranks=np.zeros((most, _FIELDS), np.uint8),
        traits=np.empty(most, np.uint8),
        pieces=np.empty((most, 2), np.int32),
        shares=np.empty((most, 2), np.float32),
        spans=np.empty((most, 4), np.int32),
    )
    starts = np.zeros(len(articles) + 1, np.int64)
    sizes = np.zeros((len(articles), _FIELDS), np.uint8)
    prints = np.zeros((len(articles), 3), np.uint64)
    prints[:, PAGE_PRINT] = [_page_print(article.url) for article in articles]
    scratch = np.empty((_MOST_MENTIONS, 7), np.int64), np.empty((2, _MOST_MENTIONS), np.int64)
    found = starts, entries, sizes, prints
    _extract(items.starts, items.indices, words, lexicon.priors, *found, *scratch)
    for column in entries:  # over half is spare, and these outlive the next few batches
        column.resize((starts[-1], *column.shape[1:]), refcheck=False)
    salience = lexicon.priors[entries.pieces[:, 0], SALIENCE]
    publishers = [publisher_of(article) for article in articles]
    return Terms(
        starts=starts,
        entries=entries,
        is_light=(entries.shares[:, 0] == 1) & (salience < _CONTENT_SALIENCE),
        text=text,
        sizes=sizes,
        sources=_hashes(publishers),
        seeds=_hashes([article.id for article in articles]),
        fingerprints=prints,
        headlines=items.headlines,
        publishers=publishers,
    )


def _page_print(url: str) -> int:
    """A site's bare address identifies no page, so it has no fingerprint."""
    return int(page_key(url), 16) if url.rstrip("/").count("/") > 2 else 0


def _hashes(texts: list[str]) -> Ints:
    return np.fromiter(map(xxh32_intdigest, map(str.encode, texts)), np.uint32, len(texts))


# A mention is a row of these. `_FIRST` and `_LAST` are its words, and the next two its item's.
_KEY, _FIELD, _RANK, _FIRST, _LAST, _ITEM_FIRST, _ITEM_LAST = range(7)


@lean_kernel
def _extract(
    item_starts: Ints, texts: Ints, words: Words, priors: Floats,
    starts: Ints, entries: Entries, sizes: Ints, prints: Ints, mentions: Ints, sorting: Ints,
) -> None:  # fmt: skip
    for article in range(len(sizes)):
        count = 0
        for field in range(_FIELDS):
            at = field * len(sizes) + article
            for rank in range(item_starts[at + 1] - item_starts[at]):
                text = texts[item_starts[at] + rank]
                first, end = words.starts[text], words.starts[text + 1]
                if field <= _TEXT:
                    end = min(end, first + _MOST_WORDS[field])
                    count = _mention_prose(words, priors, field, first, end, mentions, count)
                    sizes[article, field] = end - first
                elif end > first:
                    count = _mention_item(words.keys, field, rank, first, end, mentions, count)
                    sizes[article, field] += 1
        _fingerprint(mentions[:count], sizes[article], prints[article])
        order = sorting[0, :count]
        _order_by_key(mentions, order, sorting[1, : _BUCKETS + 1])
        starts[article + 1] = _merge(mentions, order, words, priors, entries, starts[article])


@lean_kernel
def _mention_prose(
    words: Words, priors: Floats, field: int, first: int, end: int, mentions: Ints, count: int
) -> int:
    """Add each word, and each collocation: two content words in a row."""
    keys, pieces, shares = words.keys, words.pieces, words.shares
    before = -1
    for word in range(first, end):
        rank = word - first
        count = _mention(mentions, count, keys[word], field, rank, word, word, word, word)
        is_light = shares[word, 0] == 1 and priors[pieces[word, 0], SALIENCE] < _CONTENT_SALIENCE
        if rank < _PHRASE_RANKS[field] and not is_light:
            if before >= 0:
                key = _phrase_key(mix(mix(np.uint64(0), keys[before]), keys[word]))
                count = _mention(mentions, count, key, field, rank, before, word, before, word)
            before = word
    return count


@lean_kernel
def _mention_item(
    keys: Ints, field: int, rank: int, first: int, end: int, mentions: Ints, count: int
) -> int:
    """Add each word of a name and the whole name, or a whole theme."""
    whole, last = np.uint64(field == _THEME), end - 1
    for word in range(first, end):
        whole = mix(whole, keys[word])
        if word - first < _MOST_WORDS[field]:
            count = _mention(mentions, count, keys[word], field, rank, word, word, first, last)
    if field == _THEME or (last > first and rank < _PHRASE_RANKS[field]):
        count = _mention(mentions, count, _phrase_key(whole), field, rank, first, last, first, last)
    return count


@lean_kernel
def _phrase_key(state: np.uint64) -> np.uint32:
    return np.uint32(mix(state, 0) >> np.uint64(32))


@lean_kernel
def _mention(
    mentions: Ints, at: int, key: np.uint32, field: int, rank: int,
    first: int, last: int, item_first: int, item_last: int,
) -> int:  # fmt: skip
    mentions[at, _KEY], mentions[at, _FIELD], mentions[at, _RANK] = key, field, rank
    mentions[at, _FIRST], mentions[at, _LAST] = first, last
    mentions[at, _ITEM_FIRST], mentions[at, _ITEM_LAST] = item_first, item_last
    return at + 1


@lean_kernel
def _fingerprint(mentions: Ints, sizes: Ints, prints: Ints) -> None:
    """Sites add their own names at the end of a wire story, so only its start is compared."""
    has_names = sizes[_NAME] >= 5
    is_listed = sizes[_THEME] >= 5 and (has_names or sizes[_PERSON] + sizes[_ORGANIZATION] >= 5)
    for at in range(len(mentions)):
        field, rank = mentions[at, _FIELD], mentions[at, _RANK]
        if is_listed:
            is_name = field == _NAME if has_names else field in (_PERSON, _ORGANIZATION)
            in_body = (is_name and rank < 6) or (field == _THEME and rank < 8)
        else:
            in_body = field == _TEXT and sizes[_TEXT] >= 32 and rank < 60
        if in_body:
            prints[1] = mix(prints[1], mentions[at, _KEY])
        elif field == _HEADLINE and sizes[_HEADLINE] >= 5:
            prints[0] = mix(prints[0], mentions[at, _KEY])


@lean_kernel
def _order_by_key(mentions: Ints, order: Ints, ends: Ints) -> None:
    """Sort stably. Keys are hashes, so a counting sort by their first byte does nearly all."""
    for bucket in range(len(ends)):
        ends[bucket] = 0
    for at in range(len(order)):
        ends[(mentions[at, _KEY] >> 24) + 1] += 1
    for bucket in range(1, len(ends)):
        ends[bucket] += ends[bucket - 1]
    for at in range(len(order)):
        bucket = mentions[at, _KEY] >> 24
        order[ends[bucket]] = at
        ends[bucket] += 1
    for place in range(1, len(order)):
        at, hole = order[place], place
        while hole and mentions[order[hole - 1], _KEY] > mentions[at, _KEY]:
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = at


@lean_kernel
def _merge(
    mentions: Ints, order: Ints, words: Words, priors: Floats, entries: Entries, entry: int
) -> int:
    """Make an entry of all the mentions of each key, from `entry` on. Return where they end."""
    keys, kinds, ranks, traits, pieces, shares, spans = entries
    previous, is_labelled = -1, False
    for at in order:
        key, field = mentions[at, _KEY], mentions[at, _FIELD]
        first, last = mentions[at, _FIRST], mentions[at, _LAST]
        if key != previous:
            entry, previous, is_labelled = entry + 1, key, False
            keys[entry - 1], traits[entry - 1] = key, words.traits[first] & words.traits[last]
            spans[entry - 1, 0] = spans[entry - 1, 2] = words.spans[first, 0]
            spans[entry - 1, 1] = spans[entry - 1, 3] = words.spans[last, 1]
            for piece in range(2):  # a theme means its end, as in NATURAL_DISASTER_FLOOD
                word = max(first, last - piece) if field == _THEME or piece == 0 else first
                part = piece * (first == last)
                pieces[entry - 1, piece] = words.pieces[word, part]
                shares[entry - 1, piece] = words.shares[word, part]
        row = entry - 1
        if ranks[row, field] == 0:
            ranks[row, field] = mentions[at, _RANK] + 1
        if field > _TEXT and not is_labelled:
            spans[row, 2] = words.spans[mentions[at, _ITEM_FIRST], 0]
            spans[row, 3] = words.spans[mentions[at, _ITEM_LAST], 1]
            is_labelled = True
        is_known = words.shares[first, 0] == 1 or words.traits[first] & TRANSLATED
        piece = words.pieces[first, 0] if is_known else UNKNOWN
        kind = _kind(field, first == last, words.traits[first], piece, priors)
        kinds[row] = max(kinds[row], kind)
    return entry


@lean_kernel
def _kind(field: int, is_word: bool, traits: int, piece: int, priors: Floats) -> int:
    if field == _THEME:
        return Kind.THEME.value
    if not is_word:
        return Kind.PHRASE.value
    if traits & NUMBER:
        return Kind.NUMBER.value
    if piece != UNKNOWN and priors[piece, SALIENCE] < _CONTENT_SALIENCE:
        return Kind.WORD.value
    if field <= _TEXT and not traits & (CAPITAL | TRANSLATED):  # "los" is no city in Spanish
        return Kind.WORD.value
    if field == _PLACE or priors[piece, PLACE] > 0.5:
        return Kind.PLACE.value
    is_proper = priors[piece, PROPER] > 0.5 or piece == UNKNOWN
    return Kind.NAME.value if field > _TEXT or is_proper or traits & ACRONYM else Kind.WORD.value
