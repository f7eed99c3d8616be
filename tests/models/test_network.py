import numpy as np
import pytest

from newsvec.models.network import Network


@pytest.fixture
def network():
    rng = np.random.default_rng(0)
    shapes = [2, (2, 5), (7, 5), 7, (2, 7)]
    return Network(*(rng.standard_normal(shape, np.float32) for shape in shapes))


def test_it_follows_its_formula(network):
    inputs = np.random.default_rng(1).standard_normal((30, 5))
    hidden = inputs @ network.inner.T + network.inner_bias
    bounded = hidden / (1 + np.abs(hidden))
    expected = network.bias + inputs @ network.linear.T + bounded @ network.outer.T
    assert network.apply(inputs) == pytest.approx(expected, abs=1e-5)


def test_inputs_of_another_width_are_refused(network):
    with pytest.raises(ValueError, match="takes 5 inputs"):
        network.apply(np.zeros((1, 6)))
