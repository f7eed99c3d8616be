"""The verbatim route: an article's own words, and what they mean. It needs no history.

The names are those of the gist-and-verbatim model of Chemudugunta, Smyth and Steyvers (2006).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Arrays, Bools, Floats, Ints, dot, kernel, lean_kernel, prefetch
from newsvec.models.features.fields import Field
from newsvec.models.features.lexicon import RARITY, SALIENCE, mix
from newsvec.models.features.terms import Entries, Kind, Terms
from newsvec.models.features.tokenizer import NUMBER, TRANSLATED
from newsvec.models.pretrained import Pretrained
from newsvec.models.tally import add_count, empty_tally, prefetch_row, read_count

WORDS_WIDTH = 640
PLACES_A_TERM = 4

TERM_MEASURES = (
    "in_headline", "only_slug", "only_text", "headline_and_text", "headline_and_slug",
    "headline_rank", "text_rank", "name", "place", "phrase", "number", "translated", "unknown",
    "foreign", "foreign_and_short", "salience", "prior_rarity", "rarity", "novelty",
    "originality", "beside_lists", "rarity_beside_lists",
    "only_listed", "listed_and_prose", "only_place", "listed_phrase", "list_rank", "theme",
    "theme_rank",
)  # fmt: skip
"""What the weights network is told of a term. Those from `beside_lists` on are of GDELT's lists."""
_NOVELTY, _ORIGINALITY, _TRANSLATED, _ONLY_LISTED, _LISTED_TOO = map(
    TERM_MEASURES.index, ("novelty", "originality", "translated", "only_listed", "listed_and_prose")
)

ARTICLE_MEASURES = ("length", "words", "boilerplate", "novel", "translated", "listed")
"""How much an article says; the words' share of that; and the shares of the words that are its
site's boilerplate, are new to the stream, were translated, and stand in its lists of names."""

# Counts fade by articles, not by time, so a slow feed, a gap or a wrong date forgets nothing.
_HALF_LIFE_ARTICLES = 1_000_000
_BROAD_OVERLAP = 0.125  # few headlines have more among many events; among one, most have 0.3
_FEW_ARTICLES = 3  # so many may share a wording, and tell of different events
_DEPTHS = np.log(np.maximum(np.arange(256), 1)) / 2  # by rank


class Weights(NamedTuple):
    """How much each entry of some `Terms` counts. All are float32.

    Attributes:
        words: In the words part: (entries,).
        pieces: In the meaning part, for each of its pieces: (entries, 2).
        measures: The weighting network's inputs: (entries, `TERM_MEASURES`).
    """

    words: Floats
    pieces: Floats
    measures: Floats


@dataclass(frozen=True)
class VerbatimVectors:
    """The verbatim route's view of n articles. The two parts together have unit length.

    Attributes:
        words: The hashed terms: (n, WORDS_WIDTH).
        meaning: The sum of their static vectors: (n, WIDTH).
        exact: The words before hashing, for each entry.
        measures: (n, `ARTICLE_MEASURES`).
    """

    words: Floats
    meaning: Floats
    exact: Floats
    measures: Floats


class Verbatim:
    """Weighs terms by how common they have been, in the stream and on their own site."""

    def __init__(self, arrays: Arrays | None = None) -> None:
        self._state = arrays or {
            "terms": empty_tally(1 << 19),
            "site_terms": empty_tally(1 << 19),
            "articles": np.zeros(1),
        }
        self._weighed: tuple[Terms, Weights] | None = None

    def arrays(self) -> Arrays:
        return self._state

    def count_unread(self, articles: int) -> None:
        """Count articles whose terms are not known, which makes every term rarer."""
        self._state["articles"] += articles
        self._weighed = None

    def learn(self, terms: Terms, original: Bools, model: Pretrained) -> Weights:
        """Count a slot's terms, and return their weights after that.

        Reprints count only towards what their own site repeats.
        """
        state, self._weighed = self._state, None
        state["articles"] += len(original)
        _count(
            terms.starts, terms.entries.keys, terms.sources, original,
            state["terms"], state["site_terms"], self._clock,
        )  # fmt: skip
        self._weighed = terms, self.weigh(terms, model)
        return self._weighed[1]

    def weigh(self, terms: Terms, model: Pretrained) -> Weights:
        """Weigh each entry. Nothing changes, and no article depends on the rest of the batch."""
        if self._weighed and self._weighed[0] is terms:  # a slot is embedded once it is learned
            return self._weighed[1]
        entries, state = terms.entries, self._state
        measures = np.empty((len(entries.keys), len(TERM_MEASURES)), np.float32)
        articles = _HALF_LIFE_ARTICLES * (1 - 0.5**self._clock) / np.log(2)
        _measure(
            terms.starts, entries, terms.sources, model.lexicon.priors,
            state["terms"], state["site_terms"], self._clock, articles, measures,
        )  # fmt: skip
        weights = np.exp(model.networks.weights.apply(measures)) * discounts(measures)
        return Weights(weights[:, 0].copy(), weights[:, 1:] * piece_shares(entries), measures)

    @property
    def _clock(self) -> float:
        return float(self._state["articles"][0]) / _HALF_LIFE_ARTICLES


def discounts(measures: Floats) -> Floats:
    """Return a column of factors that down-weight boilerplate: terms on most of a site's pages.

    They spare a site's big story. They are not fitted, since few labelled streams have templates.
    """
    share_of_site = 1 - np.exp(measures[:, _ORIGINALITY, None])
    return np.asarray((1 - share_of_site**2) ** 2 * (1 - share_of_site**6) ** 3)


def piece_shares(entries: Entries) -> Floats:
    """Return each subword's weight in its term's vector. A phrase's words are already counted."""
    return np.asarray(entries.shares**2 * (entries.kinds != Kind.PHRASE)[:, None])


def embed(terms: Terms, weights: Weights, model: Pretrained) -> VerbatimVectors:
    """Sum each article's weighted terms."""
    words = np.zeros((len(terms), WORDS_WIDTH), np.float32)
    meaning = model.table.pool(terms.starts, terms.entries.pieces, weights.pieces)
    exact = weights.words.copy()
    measures = np.zeros((len(terms), len(ARTICLE_MEASURES)), np.float32)
    _finish(terms.starts, terms.entries.keys, weights.measures, words, meaning, exact, measures)
    return VerbatimVectors(words, meaning, exact, measures)


@lean_kernel
def hashed_place(key: int | np.integer, which: int) -> tuple[int, np.float32]:
    """Return one of a term's signed buckets in the hashed words part (Kane and Nelson, 2014)."""
    stretch, bits = WORDS_WIDTH // PLACES_A_TERM, np.int64(mix(mix(np.uint64(which), key), 0) >> 40)
    value = np.float32((1 - 2 * (bits & 1)) / np.sqrt(PLACES_A_TERM))
    return int(which * stretch + (bits * stretch >> 24)), value


@kernel
def hashed_places(keys: Ints) -> tuple[Ints, Floats]:
    """Return every `hashed_place` of some keys, and the values there: each (keys, places)."""
    places = np.empty((len(keys), PLACES_A_TERM), np.int64)
    values = np.empty((len(keys), PLACES_A_TERM), np.float32)
    for entry, key in enumerate(keys):
        for which in range(PLACES_A_TERM):
            places[entry, which], values[entry, which] = hashed_place(key, which)
    return places, values


@lean_kernel
def _prefetch(
    article: int, starts: Ints, keys: Ints, sources: Ints, tally: Floats, site_tally: Floats
) -> None:
    """Prefetch the counts of an article's terms."""
    for key in keys[starts[article] : starts[article + 1]]:
        prefetch_row(site_tally, key ^ sources[article])
        prefetch_row(tally, key)


@lean_kernel
def _count(
    starts: Ints, keys: Ints, sources: Ints, original: Bools,
    tally: Floats, site_tally: Floats, clock: float,
) -> None:  # fmt: skip
    for article, source in enumerate(sources):
        _prefetch(article, starts, keys, sources, tally, site_tally)
        add_count(tally, source, 1.0, clock)
        for key in keys[starts[article] : starts[article + 1]]:
            add_count(site_tally, key ^ source, 1.0, clock)
            if original[article]:
                add_count(tally, key, 1.0, clock)


@lean_kernel
def _measure(
    starts: Ints, entries: Entries, sources: Ints, priors: Floats,
    tally: Floats, site_tally: Floats, clock: float, articles: float, measures: Floats,
) -> None:  # fmt: skip
    keys, kinds, ranks, traits, pieces, shares, spans = entries
    for article, source in enumerate(sources):
        _prefetch(article, starts, keys, sources, tally, site_tally)
        has_lists, translated = False, 0
        for entry in range(starts[article], starts[article + 1]):
            prefetch(priors, pieces[entry, 0] * priors.shape[1])
            translated += traits[entry] & TRANSLATED > 0
            for field in range(Field.PERSON.value, Field.THEME.value + 1):
                has_lists |= ranks[entry, field] > 0
        pages, foreign = read_count(tally, source, clock), min(translated / 3, 1) ** 2
        start, end = starts[article], starts[article + 1]
        overlap = _overlap(start, end, entries, source, priors, tally, site_tally, clock)
        excess = (overlap - _FEW_ARTICLES) / (articles + 1) / _BROAD_OVERLAP
        # A stream that is full of a headline's words is taken for a selection from a larger one.
        whole_stream = (articles + 300) * max(excess, 1) ** 4
        for entry in range(start, end):
            holders = max(read_count(tally, keys[entry], clock), 1.0)
            repeats = read_count(site_tally, keys[entry] ^ source, clock)
            elsewhere = max(holders - repeats, 0) / (max(articles - pages, 0) + 10)
            of_site = max((repeats - 1) / (max(pages, repeats) + 2) - elsewhere, 0)
            headline, text = ranks[entry, Field.HEADLINE.value], ranks[entry, Field.TEXT.value]
            slug, theme = ranks[entry, Field.SLUG.value], ranks[entry, Field.THEME.value]
            listed = 256
            for field in range(Field.PERSON.value, Field.THEME.value):
                listed = min(listed, ranks[entry, field] or 256)
            in_prose, is_listed = headline > 0 or slug > 0 or text > 0, listed < 256
            only_listed, is_word = is_listed and not in_prose, theme == 0
            is_phrase, is_known = kinds[entry] == Kind.PHRASE.value, shares[entry, 0] == 1
            is_translated = traits[entry] & TRANSLATED > 0
            salience = rarity = 0.0
            for piece in (0, int(is_phrase)):
                whole = shares[entry, piece] == 1
                salience += (priors[pieces[entry, piece], SALIENCE] if whole else 1) / 2
                rarity += (priors[pieces[entry, piece], RARITY] if whole else 1) / 2
            in_stream = is_word * np.log(min(np.log(1 + whole_stream / holders), 9) / 6)
            values = (
                1.0 * (headline > 0),
                1.0 * (slug > 0 and headline == 0),
                1.0 * (text > 0 and headline == 0),
                1.0 * (text > 0 and headline > 0),
                1.0 * (slug > 0 and headline > 0),
                _DEPTHS[headline],
                _DEPTHS[text] * (headline == 0),
                1.0 * (kinds[entry] == Kind.NAME.value),
                1.0 * (kinds[entry] == Kind.PLACE.value),
                1.0 * is_phrase,
                1.0 * (traits[entry] & NUMBER > 0),
                1.0 * is_translated,
                1.0 * (is_word and not is_known),
                foreign * (in_prose and not is_translated),
                foreign * (not is_translated and spans[entry, 1] - spans[entry, 0] < 4),
                is_word * np.log(min(max(salience, 0.1), 3)),
                is_word * (2 * rarity - 1.2),
                in_stream,
                is_word / holders,
                max(np.log(1 - of_site), -4),
                1.0 * has_lists,
                in_stream * has_lists,
                1.0 * only_listed,
                1.0 * (is_listed and in_prose),
                1.0 * (only_listed and ranks[entry, Field.PLACE.value] > 0),
                1.0 * (is_listed and is_phrase),
                _DEPTHS[listed % 256] * only_listed,
                1.0 * (theme > 0),
                _DEPTHS[theme],
            )
            for at in range(len(values)):
                measures[entry, at] = values[at]


@lean_kernel
def _overlap(
    start: int, end: int, entries: Entries, source: int, priors: Floats,
    tally: Floats, site_tally: Floats, clock: float,
) -> float:  # fmt: skip
    """Return how many articles of other sites have a headline's word, on average by salience."""
    others, total = 0.0, 1e-3
    for entry in range(start, end):
        if entries.ranks[entry, Field.HEADLINE.value] and entries.kinds[entry] != Kind.PHRASE.value:
            key, is_known = entries.keys[entry], entries.shares[entry, 0] == 1
            weight = min(priors[entries.pieces[entry, 0], SALIENCE], 3) ** 2 if is_known else 1.0
            holders = read_count(tally, key, clock) - read_count(site_tally, key ^ source, clock)
            others, total = others + weight * max(holders, 0), total + weight
    return others / total


@lean_kernel
def _finish(
    starts: Ints, keys: Ints, of_terms: Floats,
    words: Floats, meaning: Floats, exact: Floats, measures: Floats,
) -> None:  # fmt: skip
    """Scale each article to unit length, hash its words, and measure it."""
    for article in range(len(words)):
        in_words = in_meaning = boilerplate = novel = translated = listed = 1e-6
        in_meaning += float(dot(meaning[article], meaning[article]))
        for entry in range(starts[article], starts[article + 1]):
            square = exact[entry] ** 2
            in_words += square
            boilerplate += square * (1 - np.exp(of_terms[entry, _ORIGINALITY]))
            novel += square * of_terms[entry, _NOVELTY]
            translated += square * of_terms[entry, _TRANSLATED]
            listed += square * (of_terms[entry, _ONLY_LISTED] + of_terms[entry, _LISTED_TOO])
        length = np.sqrt(in_words + in_meaning)
        for at in range(meaning.shape[1]):
            meaning[article, at] /= length
        for entry in range(starts[article], starts[article + 1]):
            exact[entry] /= length
            for which in range(PLACES_A_TERM):
                place, value = hashed_place(keys[entry], which)
                words[article, place] += value * exact[entry]
        measures[article, 0], measures[article, 1] = length / (length + 3), in_words / length**2
        measures[article, 2], measures[article, 3] = boilerplate / in_words, novel / in_words
        measures[article, 4] = translated / in_words
        measures[article, 5] = min(4 * listed / in_words, 1)
