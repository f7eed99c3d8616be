import numpy as np
import pytest

from newsvec.models.arrays import unit_rows
from newsvec.models.features.terms import Features
from newsvec.models.gist import glove
from newsvec.models.pretrained import pretrained
from newsvec.models.static import WIDTH
from newsvec.models.tally import empty_tally, find_row
from newsvec.models.verbatim import Verbatim, hashed_places
from tests.support.matching import report


class Problem:
    """One article, with its leading terms, and GloVe from nothing."""

    def __init__(self, title):
        self.table = pretrained().table
        self.terms = Features([report(title)]).terms
        self.weights = Verbatim().weigh(self.terms, pretrained())
        entries, strengths = glove.leading_terms(self.terms, self.weights, self.table)
        self.entries, self.strengths = entries[entries >= 0], strengths[entries >= 0]
        self.vocabulary, self.cells = glove.Vocabulary.empty(), empty_tally(1 << 14)

    def train(self, source, clock=0.0, chosen=True):
        self.terms.sources[:] = source
        state = self.vocabulary, self.cells, clock
        return glove.train(self.terms, self.weights, self.table, np.array([chosen]), *state)

    def vectors(self, clock=0.0):
        vectors = np.empty((len(self.entries), WIDTH), np.float32)
        for key, vector in zip(self.terms.entries.keys[self.entries], vectors, strict=True):
            glove.read_vector(self.vocabulary, find_row(self.vocabulary.tally, key), clock, vector)
        return vectors

    def contexts(self):
        entries, terms = self.entries, self.terms.entries
        rows = np.arange(len(entries))
        contexts = self.table.pool(
            np.arange(len(entries) + 1), terms.pieces[entries], self.weights.pieces[entries]
        )
        places, signs = hashed_places(terms.keys[entries])
        np.add.at(
            contexts, (rows[:, None], places % WIDTH), signs * self.weights.words[entries, None]
        )
        return unit_rows(contexts)


@pytest.fixture
def problem():
    return Problem("Storm bursts Velm dam as 9,000 flee the floods in Oskarby valley overnight")


@pytest.mark.parametrize(
    ("source", "clock", "vote"),
    [(2, 0.0, 1), (1, 0.0, 2**-1.5), (2, 1.0, 1)],
    ids=["another source", "the same source", "a half-life later"],
)
def test_each_step_follows_the_formula(problem, source, clock, vote):
    cells = glove.CELL_SCALE * np.outer(problem.strengths, problem.strengths)
    assert cells.min() < glove.X_MAX < cells.max()

    def expected(vectors, counts):
        losses = []
        for vector, row in zip(vectors, counts, strict=True):
            for context, count in zip(problem.contexts(), row, strict=True):
                error = vector @ context - np.log1p(count)
                emphasis = min(count / glove.X_MAX, 1) ** 0.75
                losses.append(emphasis * error**2 / 2)
                vector -= glove.RATE * emphasis * error * context
        return np.mean(losses), vectors

    def check(found, wanted):
        assert found[0] == pytest.approx(wanted[0], rel=1e-3)
        steps = np.abs(wanted[1]).max(axis=1, keepdims=True) / 127  # they are kept in bytes
        assert (np.abs(found[1] - wanted[1]) <= 0.51 * steps).all()

    wanted = expected(np.zeros((len(cells), WIDTH)), cells)
    check((problem.train(1)[0], problem.vectors()), wanted)
    wanted = expected(problem.vectors() * 0.5**clock, cells * (0.5**clock + vote))
    check((problem.train(source, clock)[0], problem.vectors(clock)), wanted)


def test_training_fits_the_logarithms_of_the_counts(problem):
    for source in range(40):
        problem.train(source)
    wanted = np.log1p(40 * glove.CELL_SCALE * np.outer(problem.strengths, problem.strengths))
    assert np.abs(problem.vectors() @ problem.contexts().T - wanted).mean() < 0.1 * wanted.mean()


def test_the_heaviest_terms_lead(problem):
    assert len(problem.terms.entries.keys) > len(problem.entries) == glove.TERMS_AN_ARTICLE
    assert (np.diff(problem.strengths) <= 0).all()
    heaviest = set(problem.terms.labels(problem.entries[:8]))
    assert heaviest & {"Velm", "dam", "floods", "the", "in"} == {"Velm", "dam", "floods"}


def test_a_term_is_admitted_once_and_only_from_a_chosen_article(problem):
    assert len(problem.train(1, chosen=False)[1]) == 0
    assert not problem.cells.any()
    assert problem.train(1)[1][:, 1].tolist() == problem.entries.tolist()
    assert len(problem.train(2)[1]) == 0


def test_a_broken_vector_starts_again_and_does_not_spread(problem):
    [row, _], *_ = problem.train(1)[1]
    problem.vocabulary.steps[row, 0] = np.nan
    problem.train(2)
    assert problem.vectors().any(axis=1).tolist() == [False] + [True] * 15
    problem.train(3)
    assert problem.vectors().any(axis=1).all()
    assert np.isfinite(problem.vectors()).all()
