import numpy as np
import pytest

from newsvec.models.arrays import unit_rows
from newsvec.models.gist.head import SIF_DIM, Head
from newsvec.models.gist.siamese import is_no_worse, pair_score, train_head

EVENT_DIMS = slice(24, 56)


def pairs(seed, count):
    """Pairs that agree in some dimensions, with noise in all the others."""
    vectors = np.random.default_rng(seed).standard_normal((count, 2, SIF_DIM), np.float32)
    vectors[:, 1, EVENT_DIMS] = vectors[:, 0, EVENT_DIMS]
    return unit_rows(vectors.reshape(-1, SIF_DIM)).reshape(count, 2, SIF_DIM)


@pytest.mark.slow
def test_training_improves_unseen_pairs_and_is_repeatable():
    pytest.importorskip("torch")
    untrained, unseen = Head.untrained(), pairs(1, 500)
    head, again = (train_head(untrained, pairs(0, 2000), np.random.default_rng(0)) for _ in "12")

    assert pair_score(head, unseen) > pair_score(untrained, unseen) + 0.05
    assert all(map(np.array_equal, head, again))
    assert all(map(np.array_equal, untrained, Head.untrained()))


def test_a_worse_or_broken_head_is_refused():
    plain, held_out = Head.untrained(), pairs(1, 200)
    good = plain._replace(direct=np.eye(SIF_DIM, dtype=np.float32)[:, EVENT_DIMS])
    broken = good._replace(outer=good.outer + np.nan)

    assert is_no_worse(good, plain, held_out)
    assert not is_no_worse(plain, good, held_out)
    assert not is_no_worse(broken, plain, held_out)
