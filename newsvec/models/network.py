"""The small networks that weigh terms and score pairs, as they are served: without torch."""

from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Floats, kernel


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
        """Return a row of outputs for each row of inputs. No bit depends on the other rows."""
        if inputs.shape[1] != self.linear.shape[1]:  # compiled code would read past the end
            raise ValueError(f"the network takes {self.linear.shape[1]} inputs")
        outputs = np.empty((len(inputs), len(self.bias)), np.float32)
        _apply_rows(self, np.ascontiguousarray(inputs, np.float32), outputs)
        return outputs


@kernel
def _apply_rows(network: Network, inputs: Floats, outputs: Floats) -> None:
    bias, linear, inner, inner_bias, outer = network
    for row in range(len(inputs)):
        for output in range(len(bias)):
            total = bias[output]
            for at in range(inputs.shape[1]):
                total += linear[output, at] * inputs[row, at]
            outputs[row, output] = total
        for unit in range(len(inner)):
            total = inner_bias[unit]
            for at in range(inputs.shape[1]):
                total += inner[unit, at] * inputs[row, at]
            total /= np.float32(1) + abs(total)
            for output in range(len(bias)):
                outputs[row, output] += outer[output, unit] * total
