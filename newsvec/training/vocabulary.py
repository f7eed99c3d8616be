"""Chooses the characters and words of the lexicon, and counts how headlines use them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from anyascii import anyascii
from babel import Locale, localedata
from scipy.sparse import csr_matrix

from newsvec.models.arrays import Floats, Ints
from newsvec.models.features import lexicon
from newsvec.models.features.lexicon import UNKNOWN, Lexicon
from newsvec.models.features.tokenizer import CAPITAL, Words, tokenize
from newsvec.streams.inputs.parsing.validation import language_code

UNSPACED = re.compile(  # Japanese, Chinese, Thai, Lao, Burmese and Khmer
    "[\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
)
_JOINERS = "\u200c\u200d\u00ad"
_HAN, _KATAKANA = re.compile("[\u4e00-\u9fff]+"), re.compile("[\u30a1-\u30fa\u30fc]{2,12}")
_LONGEST_WORD = 24
_FEWEST_USES = 6


@dataclass(frozen=True)
class Vocabulary:
    """The lexicon's words, by row. Those from the teachers come first, commonest first.

    Attributes:
        written: Each word in its commonest case, which is what the teachers read.
        countries: The English name of each country, by its names in one word in other languages.
    """

    alphabet: Ints
    written: list[str]
    countries: dict[str, str]

    def __len__(self) -> int:
        return len(self.written)

    @cached_property
    def words(self) -> list[str]:
        return list(map(_lowered, self.written))

    @cached_property
    def listing(self) -> str:
        return "\n".join(self.words) + "\n"

    @cached_property
    def lexicon(self) -> Lexicon:
        """A lexicon of these words that has no translations or priors yet."""
        priors = np.zeros((len(self), 4), np.float32)
        return Lexicon.of(self.alphabet, self.listing, np.zeros(len(self), np.uint32), priors)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def bags(self, texts: Sequence[str]) -> csr_matrix:
        """Return the weight that each text gives to each row: (texts, rows)."""
        words = tokenize(texts, self.lexicon)[1]
        weights = (words.shares**2).ravel()
        bags = csr_matrix(
            (weights, words.pieces.ravel(), 2 * words.starts), (len(texts), len(self))
        )
        bags.eliminate_zeros()
        return bags

    def usage(self, texts: Sequence[str]) -> "Usage":
        """Count how `texts` use each word."""
        return Usage(self, tokenize(texts, self.lexicon)[1])


class Usage:
    """How some headlines use the words of a vocabulary. Each array has a row for each word.

    Attributes:
        counts: How often it stands whole.
    """

    def __init__(self, vocabulary: Vocabulary, words: Words) -> None:
        self._vocabulary, self._words = vocabulary, words
        self._rows = np.where(words.shares[:, 0] == 1, words.pieces[:, 0], UNKNOWN)
        self.counts = self._count(True)

    def proper(self) -> Floats:
        """Return how often it has a capital, inside headlines that do not give one to all words."""
        sizes, capital = np.diff(self._words.starts), self._words.traits & CAPITAL > 0
        owners = np.repeat(np.arange(len(sizes)), sizes)
        telling = (2 * np.bincount(owners, capital, len(sizes)) < sizes)[owners]
        telling &= np.diff(owners, prepend=-1) == 0
        usual = np.array([word[:1].isupper() for word in self._vocabulary.written])
        return np.asarray((self._count(telling & capital) + usual) / (self._count(telling) + 1))

    def after(self, word: str) -> Floats:
        """Return the share of its uses that follow `word`."""
        follows = np.roll(self._rows, 1) == self._vocabulary.rows.get(word, -1)
        return self._count(follows) / (self.counts + 3)

    def _count(self, chosen: np.ndarray | bool) -> Floats:
        weights = (self._rows != UNKNOWN) & chosen
        return np.bincount(self._rows, weights, len(self._vocabulary)).astype(np.float64)


def choose_vocabulary(
    word_pieces: Sequence[str], sentence_pieces: Sequence[str], headlines: Sequence[str]
) -> Vocabulary:
    """Take the whole words of two teachers' tokenizers, the headlines' words, and countries."""
    alphabet, countries = _alphabet(), dict(_countries())
    candidates = [
        *word_pieces,  # those that only continue a word begin with "##", and are dropped below
        *(p.lstrip("▁") for p in sentence_pieces if UNSPACED.match(p.lstrip("▁"))),
        *(p[1:] for p in sentence_pieces if p.startswith("▁") and len(p) > 4),
        *_spaced_words(headlines, Vocabulary(alphabet, [""], {})),
        *_unspaced_words(unicodedata.normalize("NFKC", " ".join(headlines))),
        *countries,
    ]
    written = {"": ""}
    for word in (unicodedata.normalize("NFKC", candidate) for candidate in candidates):
        if len(word) <= _LONGEST_WORD and all(unicodedata.category(c)[0] in "LM" for c in word):
            written.setdefault(_lowered(word), word)
    lowered = {_lowered(name): _lowered(english) for name, english in countries.items()}
    return Vocabulary(alphabet, list(written.values()), lowered)


def _lowered(word: str) -> str:
    """Lower a word as the tokenizer does: a character at a time."""
    return word.lower() if word.isascii() else "".join(char.lower()[0] for char in word)


def _alphabet() -> Ints:
    alphabet = np.zeros((1 << 16, 3), np.uint32)
    for point, char in enumerate(map(chr, range(1 << 16))):
        category = unicodedata.category(char)
        if char in _JOINERS:
            alphabet[point, lexicon.CLASS] = lexicon.JOINER
        elif category[0] in "LM" or category == "Nd":
            kind = {"Nd": lexicon.DIGIT, "Lu": lexicon.UPPER}.get(category, lexicon.LOWER)
            latin = "".join(filter(str.isalnum, anyascii(char).lower()))[:4]
            alphabet[point] = (
                lexicon.UNSPACED if kind == lexicon.LOWER and UNSPACED.match(char) else kind,
                ord(_lowered(char)),
                int.from_bytes(latin.encode(), "little"),
            )
    return alphabet


def _spaced_words(headlines: Sequence[str], empty: Vocabulary) -> Iterator[str]:
    text, words = tokenize(headlines, empty.lexicon)
    counts = Counter(text[start:end] for start, end in zip(*words.spans.T.tolist(), strict=True))
    uses: Counter[str] = Counter()
    for word, count in counts.items():
        uses[word.lower()] += count
    return (word for word, _ in counts.most_common() if uses[word.lower()] >= _FEWEST_USES)


def _unspaced_words(text: str) -> Iterator[str]:
    """Yield runs of katakana, and Han characters that go together far more than by chance."""
    yield from (word for word, count in Counter(_KATAKANA.findall(text)).items() if count >= 3)
    runs = _HAN.findall(text)
    total = sum(map(len, runs))
    counts = Counter(
        r[at : at + n] for r in runs for n in (1, 2, 3) for at in range(len(r) - n + 1)
    )
    for word, count in counts.items():
        if len(word) > 1 and count >= 8:
            cuts = range(1, len(word))
            lift = min(count * total / counts[word[:at]] / counts[word[at:]] for at in cuts)
            is_whole = len(word) == 2 or 2 * count > max(counts[word[:2]], counts[word[1:]])
            if is_whole and lift > 3 * 10 ** (len(word) - 1):
                yield word


def _countries() -> Iterator[tuple[str, str]]:
    """Yield countries' names in GDELT's languages with their English ones, from Unicode's CLDR."""
    english = Locale("en").territories
    for locale in sorted(filter(language_code, localedata.locale_identifiers())):
        if len(locale) == 2:
            for code, name in Locale(locale).territories.items():
                if code.isalpha() and " " not in name:
                    yield name, english[code]
