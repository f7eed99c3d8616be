"""Articles as TF-IDF rows over their themes, entities and headline words."""

import calendar
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import norm
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer

from newsvec.models.arrays import Floats
from newsvec.models.article import Article
from newsvec.models.features.headline import headline_of
from newsvec.models.features.publisher import publisher_of
from newsvec.models.features.tokenizer import tokenize, words_of
from newsvec.models.insights.names import entities_of, theme_name
from newsvec.models.pretrained import pretrained

Bag = dict[str, float]
"""An article's terms, in lower case, each with a weight that stands in for its frequency."""

_MOST_TERMS = 4000
_COMMONEST_SHARE = 0.4
_THEMES_READ = 30
_CANDIDATES = 40
_TELLING_LENGTH = 0.95
_STOP_WORDS = ENGLISH_STOP_WORDS | {
    *("did", "didn", "does", "doesn", "doing", "don", "just", "make", "really", "say", "says"),
    *("said", "used", "using", "new", "news", "year", "years", "day", "week", "best"),
    *map(str.lower, calendar.day_name),
}


class Vocabulary:
    """The terms that several sites use and most articles lack, with their IDF.

    Attributes:
        terms: The commonest first.
        sample: The TF-IDF rows of the articles that it was fitted on.
    """

    def __init__(self, articles: Sequence[Article]) -> None:
        bags = [bag_of(article) for article in articles]
        counts = Counter(term for bag in bags for term in bag)
        publishers = [publisher_of(article) for article in articles]
        by_site = {(site, t) for site, bag in zip(publishers, bags, strict=True) for t in bag}
        sites = Counter(term for _, term in by_site)
        # One site's boilerplate is no topic, unless that site is nearly all that there is.
        fewest = 1 + min(len(set(publishers)) // 10, 2)
        most = max(_COMMONEST_SHARE * len(articles), 10)
        usable = (t for t, n in counts.most_common() if 2 <= n <= most and sites[t] >= fewest)
        self.terms = list(usable)[:_MOST_TERMS]
        self._names = _proper_spellings(articles)
        self._vectorizer = DictVectorizer(sort=False).fit([dict.fromkeys(self.terms, 1)])
        self._tfidf = TfidfTransformer(norm=None)
        self.sample = csr_matrix((len(articles), 0))
        if self.terms:  # scikit-learn refuses an empty vocabulary
            self._tfidf.fit(self._vectorizer.transform(bags))
            self.sample = self.rows(bags)

    def rows(self, bags: Sequence[Bag]) -> csr_matrix:
        """Return a TF-IDF row for each bag. One with few known terms has a length under one."""
        rows = self._tfidf.transform(self._vectorizer.transform(bags))
        lengths = norm(rows, axis=1)
        scales = 1 / np.maximum(lengths, np.median(lengths) or 1)
        return csr_matrix(rows.multiply(scales[:, None]))

    def label(self, weights: Floats, count: int) -> list[str]:
        """Return the heaviest terms that are short and specific, and share no word."""
        heaviest = np.argsort(-weights, kind="stable")[
            : min(_CANDIDATES, np.count_nonzero(weights))
        ]
        terms = [self.terms[column] for column in heaviest]
        # "Sri Lanka" is better than "sri".
        parts = {
            word for term in terms if " " in term and term in self._names for word in term.split()
        }
        chosen: list[str] = []
        stems: set[str] = set()
        for at in np.argsort(-weights[heaviest] * _specificity(terms), kind="stable"):
            words = terms[at].split()
            own = {word[:4] for word in words if word not in ENGLISH_STOP_WORDS}
            if len(words) <= 3 and terms[at] not in parts and not own & stems:
                chosen.append(self._names.get(terms[at], terms[at]))
                stems |= own
        return chosen[:count]


def _specificity(terms: Sequence[str]) -> Floats:
    """Return each term's specificity, up to 1: low for "goes", high for "election"."""
    words = tokenize(terms, pretrained().lexicon)[1]
    known = pretrained().table.lengths[words.pieces[:, 0]] * (words.shares[:, 0] == 1)
    lengths = np.bincount(
        np.repeat(np.arange(len(terms)), np.diff(words.starts)), known, len(terms)
    )
    return np.where(lengths > 0, np.minimum(lengths / _TELLING_LENGTH, 1) ** 2, 1)


def bag_of(article: Article) -> Bag:
    """Return an article's bag of terms. A theme weighs less the later it is mentioned."""
    themes = list(filter(None, map(theme_name, article.themes[:_THEMES_READ])))
    bag = {theme: 1 / (1 + rank / 15) for rank, theme in reversed(list(enumerate(themes)))}
    bag |= dict.fromkeys(entities_of(article), 0.6)
    words = map(str.lower, _headline_words(article))
    return bag | {w: 0.8 for w in words if len(w) > 2 and w.isalpha() and w not in _STOP_WORDS}


def _headline_words(article: Article) -> list[str]:
    """Only English headlines count, or each language would be a topic."""
    is_english = article.language in ("", "eng")
    headline = headline_of(article) if is_english else ""
    return words_of(headline, pretrained().lexicon)


def _proper_spellings(articles: Sequence[Article]) -> dict[str, str]:
    """Return how names are written, and the headline words that are never in lower case."""
    words = dict.fromkeys(word for article in articles for word in _headline_words(article))
    common = {*words, *map(theme_name, {theme for a in articles for theme in a.themes})}
    spellings = {word.lower(): word for word in words if word.lower() not in common}
    return spellings | {key: name for a in articles for key, name in entities_of(a).items()}


def phrase(terms: Sequence[str]) -> str:
    """Return "Police, crime, Paris"."""
    text = ", ".join(terms) or "other news"
    return text[0].upper() + text[1:]
