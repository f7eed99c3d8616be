"""The Siamese head as it is served: a small network, applied without torch."""

from typing import NamedTuple, Self

import numpy as np

from newsvec.models.arrays import Floats, kernel, unit_rows

SIF_DIM = 96
HEAD_DIM = 32
HIDDEN = 64
HEAD_SHARE = 0.2
"""The head's part in the cosine of two gist vectors."""


class Head(NamedTuple):
    """The network `x @ direct + relu(x @ inner) @ outer`, scaled to length one."""

    direct: Floats
    inner: Floats
    outer: Floats

    @classmethod
    def untrained(cls) -> Self:
        """Return a head that only passes on some of SIF's dimensions, and so keeps its cosines."""
        inner = np.random.default_rng(0).standard_normal((SIF_DIM, HIDDEN), np.float32)
        direct = np.eye(SIF_DIM, HEAD_DIM, dtype=np.float32)
        return cls(direct, inner / np.float32(4), np.zeros((HIDDEN, HEAD_DIM), np.float32))

    def extend(self, sif: Floats) -> Floats:
        """Return the gist vectors of unit SIF vectors: each beside the head's output for it."""
        hidden = np.maximum(product(sif, self.inner), 0)
        output = unit_rows(product(sif, self.direct) + product(hidden, self.outer))
        return unit_rows(np.hstack([sif * (1 - HEAD_SHARE) ** 0.5, output * HEAD_SHARE**0.5]))


def product(rows: Floats, matrix: Floats) -> Floats:
    """Return `rows @ matrix`. Unlike with BLAS, no bit of a row depends on the other rows."""
    result = np.empty((len(rows), matrix.shape[1]), np.float32)
    _multiply(rows, matrix.T.copy(), result)
    return result


@kernel
def _multiply(rows: Floats, columns: Floats, result: Floats) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            total = np.float32(0)
            for d in range(rows.shape[1]):
                total += rows[i, d] * columns[j, d]
            result[i, j] = total
