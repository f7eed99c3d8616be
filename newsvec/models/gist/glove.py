"""GloVe (Pennington, Socher and Manning, 2014), trained a few cells at a time.

A cell's loss is f(x) * (v_i . v_j + b_i + b_j - log x)^2 / 2, with f(x) = min(x / X_MAX, 1)^0.75.
Co-occurrence in an article is symmetric, so one table serves as both words and contexts.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.gist.cells import ROW_BITS, ROW_MASK

X_MAX = 10.0
RATE = 0.2
BIAS_RATE = 0.05
"""Slow biases leave more for the vectors to explain, and it is the vectors that are used."""
BLOCKS = 8
CELLS_PER_THREAD = 150_000
"""With fewer, handing out the work takes longer than doing it."""


class Weights(NamedTuple):
    """What GloVe trains, in float32 with a row for each token.

    Attributes:
        squares: Adagrad's sums of squared gradients: one for the whole vector, one for the bias.
    """

    vectors: Floats
    biases: Floats
    squares: Floats


def train(
    weights: Weights, pairs: Ints, counts: Floats, moving: Bools, threads: int | None = None
) -> float:
    """Take an Adagrad step on each cell, and return the mean loss met on the way.

    Only the rows marked in `moving` change. Rows are dealt into blocks, and cells into rounds in
    which no two tasks share a block, so the result is the same on any number of threads.
    """
    left, right = (pairs >> ROW_BITS) % BLOCKS, pairs % BLOCKS
    tasks = ((left ^ right) * BLOCKS + np.minimum(left, right)).astype(np.uint8)
    order = np.argsort(tasks, kind="stable")
    pairs, counts, tasks = pairs[order], counts[order], tasks[order]
    targets = np.log(counts)
    emphases = np.minimum(counts / np.float32(X_MAX), 1) ** np.float32(0.75)
    losses = np.zeros_like(counts)

    def run(span: tuple[int, int]) -> None:
        part = slice(*span)
        _descend(*weights, moving, pairs[part], targets[part], emphases[part], losses[part])

    threads = threads or min(os.cpu_count() or 1, BLOCKS // 2, len(pairs) // CELLS_PER_THREAD)
    if threads <= 1:
        run((0, len(pairs)))
    else:
        spans = list(pairwise(np.searchsorted(tasks, np.arange(BLOCKS**2 + 1))))
        with ThreadPoolExecutor(threads) as pool:
            for first in range(0, len(spans), BLOCKS):
                list(pool.map(run, spans[first : first + BLOCKS]))
    return float(losses.sum(dtype=np.float64)) / max(len(losses), 1)


@kernel
def _descend(
    vectors: Floats,
    biases: Floats,
    squares: Floats,
    moving: Bools,
    pairs: Ints,
    targets: Floats,
    emphases: Floats,
    losses: Floats,
) -> None:
    one, dim = np.float32(1), vectors.shape[1]
    for cell in range(len(pairs)):
        i, j = pairs[cell] >> ROW_BITS, pairs[cell] & ROW_MASK
        dot = square_i = square_j = np.float32(0)
        for d in range(dim):
            dot += vectors[i, d] * vectors[j, d]
            square_i += vectors[i, d] * vectors[i, d]
            square_j += vectors[j, d] * vectors[j, d]
        error = dot + biases[i] + biases[j] - targets[cell]
        # One broken row must not spread. Reordered sums would optimise np.isfinite away.
        if not abs(error) + squares[i, 0] + squares[j, 0] < np.inf:
            continue
        slope = emphases[cell] * error
        losses[cell] = slope * error / 2
        slope_i, slope_j = slope * np.float32(moving[i]), slope * np.float32(moving[j])
        squares[i, 0] += slope_i * slope_i * square_j
        squares[j, 0] += slope_j * slope_j * square_i
        squares[i, 1] += slope_i * slope_i
        squares[j, 1] += slope_j * slope_j
        step_i, step_j = np.float32(RATE) * slope_i, np.float32(RATE) * slope_j
        biases[i] -= np.float32(BIAS_RATE) * slope_i / np.sqrt(one + squares[i, 1])
        biases[j] -= np.float32(BIAS_RATE) * slope_j / np.sqrt(one + squares[j, 1])
        step_i /= np.sqrt(one + squares[i, 0])
        step_j /= np.sqrt(one + squares[j, 0])
        for d in range(dim):
            old_i, old_j = vectors[i, d], vectors[j, d]
            vectors[i, d] = old_i - step_i * old_j
            vectors[j, d] = old_j - step_j * old_i
