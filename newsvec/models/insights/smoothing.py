"""Lends each article the terms of those that mean much the same.

An article has few terms, and GDELT has hardly a theme for sport, the arts or the weather. The
static word vectors know that "wicket" goes with "cricket" long before a sample could show it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from newsvec.models.arrays import Floats, unit_rows
from newsvec.models.article import Article
from newsvec.models.model import Features
from newsvec.models.pretrained import pretrained
from newsvec.models.verbatim import Verbatim

_MOST_LENDERS = 9
_ARTICLES_A_LENDER = 30
_BLOCK_ROWS = 500
_FAINTEST = 0.02


class Smoother:
    """Borrows from a sample of articles, whose rows of terms are `rows`."""

    def __init__(self, sample: Sequence[Article], rows: csr_matrix) -> None:
        meanings = _meanings(sample)
        self._centre = meanings.mean(axis=0)
        self._meanings = unit_rows(meanings - self._centre)
        self._rows = rows
        self.sample = self._smoothed(self._meanings, rows)

    def smoothed(self, articles: Sequence[Article], rows: csr_matrix) -> csr_matrix:
        """Return the rows of any articles with what they borrow, each of length one at most."""
        return self._smoothed(unit_rows(_meanings(articles) - self._centre), rows)

    def _smoothed(self, meanings: Floats, rows: csr_matrix) -> csr_matrix:
        count = min(_MOST_LENDERS, 1 + len(self._meanings) // _ARTICLES_A_LENDER)
        lenders, weights = np.zeros((len(meanings), count), int), np.zeros((len(meanings), count))
        for start in range(0, len(meanings), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cosines = meanings[block] @ self._meanings.T
            lenders[block] = np.argpartition(cosines, -count, axis=1)[:, -count:]
            # The cap keeps an article of the sample from borrowing mostly from itself.
            weights[block] = np.take_along_axis(cosines, lenders[block], axis=1).clip(0, 0.5)
        starts = np.arange(0, lenders.size + 1, count)
        shape = (len(meanings), len(self._meanings))
        joined = csr_matrix((weights.ravel(), lenders.ravel(), starts), shape) @ self._rows
        joined += 0.3 * rows
        lengths = np.sqrt(joined.power(2).sum(axis=1).A1)
        joined.data /= np.repeat(lengths, np.diff(joined.indptr))
        joined.data[joined.data < _FAINTEST] = 0
        joined.eliminate_zeros()
        return joined


def _meanings(articles: Sequence[Article]) -> Floats:
    terms, model = Features(articles).terms, pretrained()
    weights = Verbatim().weigh(terms, model).pieces
    return unit_rows(model.table.pool(terms.starts, terms.entries.pieces, weights))
