"""Trains the Siamese head with a triplet loss, and judges whether to adopt the result."""

import numpy as np

from newsvec.models.arrays import Floats
from newsvec.models.gist.head import HEAD_DIM, SIF_DIM, Head, product

STEPS = 200
BATCH = 128
RATE = 1.0
MARGIN = 0.4
STEADINESS = 0.25
"""The price of moving an output from where the untrained head puts it.

Tied to its predecessor instead, each head would be a step in a walk that goes anywhere in a week.
"""
JUDGED_PAIRS = 1024


def train_head(head: Head, pairs: Floats, rng: np.random.Generator) -> Head:
    """Return `head` trained further on SIF vectors that share an event, (pairs, 2, SIF_DIM).

    Each pair's negatives are the other pairs of its batch. `head` itself is left as it is.
    """
    import torch  # it takes seconds to import, and is optional

    def outputs(weights: list[torch.Tensor], sif: torch.Tensor) -> torch.Tensor:
        direct, inner, outer = weights
        return torch.nn.functional.normalize(sif @ direct + (sif @ inner).relu() @ outer, dim=-1)

    anchor = [torch.tensor(array) for array in Head.untrained()]
    weights = [torch.tensor(array, requires_grad=True) for array in head]
    others = 1 - torch.eye(BATCH)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums, and so the head, would differ with the number of cores
    try:
        for step in range(STEPS):
            batch = torch.from_numpy(pairs[rng.integers(len(pairs), size=BATCH)])
            output = outputs(weights, batch)
            cosines = output[:, 0] @ output[:, 1].T
            triplets = (MARGIN + cosines - cosines.diagonal()[:, None]).relu() * others
            moved = 1 - (output * outputs(anchor, batch)).sum(dim=-1)
            loss = triplets.mean() + STEADINESS * moved.mean()
            # Plain descent, because importing torch.optim takes longer than all of the training.
            for tensor, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
                tensor.data -= RATE * (1 - step / STEPS) * gradient
    finally:
        torch.set_num_threads(threads)
    return Head(*(tensor.detach().numpy() for tensor in weights))


def pair_score(head: Head, pairs: Floats) -> float:
    """Return how well gist vectors pick an article's partner from all: the mean reciprocal rank."""
    vectors = head.extend(pairs[:JUDGED_PAIRS].reshape(-1, SIF_DIM))
    vectors = vectors.reshape(-1, 2, SIF_DIM + HEAD_DIM)
    cosines = product(vectors[:, 0].copy(), vectors[:, 1].T)
    ranks = (cosines >= cosines.diagonal()[:, None]).sum(axis=1)
    return float(np.mean(1 / ranks))


def is_no_worse(candidate: Head, serving: Head, held_out: Floats) -> bool:
    """Say whether `candidate` may replace `serving`, judged on pairs that neither trained on."""
    finite = all(np.isfinite(array).all() for array in candidate)
    return finite and pair_score(candidate, held_out) >= pair_score(serving, held_out)
