import numpy as np
import pytest

from newsvec.models.pretrained import pretrained
from newsvec.models.static import WIDTH


def test_pooling_sums_the_decoded_rows():
    table, rng = pretrained().table, np.random.default_rng(0)
    pieces = rng.integers(len(table.codes), size=(5, 2), dtype=np.int32)
    weights = rng.random((5, 2))
    directions = table.codebooks[np.arange(len(table.codebooks)), table.codes[pieces]]
    terms = np.einsum("tp,tpw->tw", weights * table.lengths[pieces], directions.reshape(5, 2, -1))
    expected = [terms[:3].sum(axis=0), np.zeros(WIDTH), terms[3:].sum(axis=0)]
    assert table.pool(np.array([0, 3, 3, 5]), pieces, weights) == pytest.approx(
        np.array(expected), abs=1e-5
    )
