import numpy as np
import pytest

from newsvec.models.arrays import unit_rows
from newsvec.models.gist import glove
from newsvec.models.gist.cells import count_pairs

TOKENS = 60
EVERY = np.ones(TOKENS, bool)


def start():
    vectors = unit_rows(np.random.default_rng(0).standard_normal((TOKENS, 16), np.float32))
    return glove.Weights(vectors, np.zeros(TOKENS, np.float32), np.zeros((TOKENS, 2), np.float32))


@pytest.fixture(scope="module")
def planted():
    """Cells of articles that hold five tokens of one group of twenty, and one of any."""
    rng = np.random.default_rng(1)
    articles = [{*(n % 3 * 20 + rng.integers(20, size=5)), rng.integers(60)} for n in range(1500)]
    owners = np.repeat(np.arange(len(articles)), [len(article) for article in articles])
    return count_pairs(np.array([row for article in articles for row in article]), owners)


@pytest.mark.parametrize("count", [0.5, 3, 500])
def test_a_step_follows_the_formula(count):
    weights = start()
    weights.biases[[3, 7]] = 0.25, -0.5
    u, v = weights.vectors[[3, 7]].astype(float)
    error = u @ v + 0.25 - 0.5 - np.log(count)
    slope = min(count / glove.X_MAX, 1) ** 0.75 * error

    loss = glove.train(weights, np.uint32([3 << 16 | 7]), np.float32([count]), EVERY)

    def step(gradient):
        return gradient / np.sqrt(1 + np.sum(gradient**2))

    assert loss == pytest.approx(slope * error / 2, rel=1e-5)
    assert weights.vectors[3] == pytest.approx(u - glove.RATE * step(slope * v), abs=1e-6)
    assert weights.vectors[7] == pytest.approx(v - glove.RATE * step(slope * u), abs=1e-6)
    assert weights.biases[7] == pytest.approx(-0.5 - glove.BIAS_RATE * step(slope), abs=1e-6)


def test_training_recovers_planted_groups(planted):
    weights = start()
    losses = [glove.train(weights, *planted, EVERY) for _ in range(20)]

    vectors = unit_rows(weights.vectors)
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, :20]
    assert (nearest // 20 == np.arange(TOKENS)[:, None] // 20).all()
    assert losses[-1] < losses[0] / 5


def test_the_number_of_threads_changes_no_bit(planted):
    one, four = start(), start()

    assert glove.train(one, *planted, EVERY, 1) == glove.train(four, *planted, EVERY, 4)
    for left, right in zip(one, four, strict=True):
        np.testing.assert_array_equal(left, right)


def test_only_moving_rows_change(planted):
    weights, moving = start(), np.arange(TOKENS) < 10
    glove.train(weights, *planted, moving)

    assert ((weights.vectors != start().vectors).any(axis=1) == moving).all()


def test_a_broken_row_does_not_spread(planted):
    weights = start()
    weights.vectors[0] = np.nan

    assert np.isfinite(glove.train(weights, *planted, EVERY))
    assert np.isfinite(weights.vectors[1:]).all()
