"""The small networks that weigh terms and score pairs, as they are served: without torch."""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Floats, kernel, lean_kernel

_TILE = 128


class Network(NamedTuple):
    """A linear model beside one bounded hidden layer. All arrays are float32.

    The output is `bias + linear @ x + outer @ softsign(inner @ x + inner_bias)`.
    """

    bias: Floats
    linear: Floats
    inner: Floats
    inner_bias: Floats
    outer: Floats

    def apply(self, inputs: Floats) -> Floats:
        """Return a row of outputs for each row of inputs. Rows are independent, bit for bit."""
        if inputs.shape[1] != self.linear.shape[1]:  # compiled code would read past the end
            raise ValueError(f"the network takes {self.linear.shape[1]} inputs")
        outputs = np.empty((len(inputs), len(self.bias)), np.float32)
        _apply_rows(self, np.ascontiguousarray(inputs, np.float32), outputs)
        return outputs


@kernel
def _apply_rows(network: Network, inputs: Floats, outputs: Floats) -> None:
    """Work across a tile of rows at once. A short tile is padded, so all round alike."""
    bias, linear, inner, inner_bias, outer = network
    width = inputs.shape[1]
    tile = np.zeros((width + 3, _TILE), np.float32)
    totals, unit = np.empty((len(bias), _TILE), np.float32), np.empty(_TILE, np.float32)
    for start in range(0, len(inputs), _TILE):
        rows = inputs[start : start + _TILE]
        for row in range(len(rows)):
            for at in range(width):
                tile[at, row] = rows[row, at]
        for output in range(len(bias)):
            _weigh(tile, linear[output], bias[output], totals[output])
        for hidden in range(len(inner)):
            _weigh(tile, inner[hidden], inner_bias[hidden], unit)
            for row in range(_TILE):
                unit[row] /= np.float32(1) + abs(unit[row])
            for output in range(len(bias)):
                weight = outer[output, hidden]
                for row in range(_TILE):
                    totals[output, row] += weight * unit[row]
        for row in range(len(rows)):
            for output in range(len(bias)):
                outputs[start + row, output] = totals[output, row]


@lean_kernel
def _weigh(tile: Floats, weights: Floats, bias: np.float32, sums: Floats) -> None:
    """Set `sums` to `bias + weights @ tile`, four inputs a pass. The tile ends in rows of zeros."""
    last = len(weights) - 1
    for row in range(_TILE):
        sums[row] = bias
    for at in range(0, len(weights), 4):
        a, b = weights[at], weights[min(at + 1, last)]
        c, d = weights[min(at + 2, last)], weights[min(at + 3, last)]
        one, two, three, four = tile[at], tile[at + 1], tile[at + 2], tile[at + 3]
        for row in range(_TILE):
            sums[row] += a * one[row] + b * two[row] + c * three[row] + d * four[row]
