"""Times the GloVe kernel against torch, and a slot's update against retraining, for docs/gist.md.

    python -m benchmarks.glove [--slots N] [--seed N]

The input is generated. Times are CPU seconds on one thread, and leave compiling and imports out.
"""

from collections.abc import Callable
from time import thread_time

import click
import numpy as np
import torch

from benchmarks.gist import START, Labelled, generated_slots, pr_auc
from benchmarks.harness import ARTICLES_A_SLOT, Workbench, print_table, with_workbench
from newsvec.models.arrays import Floats, Ints
from newsvec.models.gist import glove
from newsvec.models.gist.cells import MAX_CELLS, ROW_BITS, ROW_MASK
from newsvec.models.gist.entities import EntityTrainer
from newsvec.models.gist.space import GistSpace, anchors
from newsvec.models.gist.tokens import tokenize
from newsvec.streams.inputs.generated.world import World

RACE_SLOTS = 4
EPOCHS = 10
MAX_TORCH_EPOCHS = 15
TORCH_SETTINGS = ((0.03, 1024), (0.1, 1024), (0.1, 8192), (0.3, 1024))


class Problem:
    """The cells of some slots, after learning them one by one."""

    def __init__(self, slots: list[Labelled]) -> None:
        self.space = GistSpace()
        self.trainer = EntityTrainer(self.space, {})
        rng = np.random.default_rng(0)
        for slot in slots:
            tokens = tokenize(slot.articles)
            began = thread_time()
            self.trainer.learn(tokens, slot.original, rng)
            self.last_slot_seconds = thread_time() - began
        pairs, counts = self.trainer.cells.sample(0, MAX_CELLS)
        self.trained = self.trainer.weights.squares[:, 1] > 0
        useful = self.trained[pairs >> ROW_BITS] & self.trained[pairs & ROW_MASK]
        self.pairs: Ints = pairs[useful]
        self.counts: Floats = counts[useful]

    def untrained(self) -> glove.Weights:
        vectors = anchors(self.space.vocabulary["keys"])
        rows = len(vectors)
        return glove.Weights(vectors, np.zeros(rows, np.float32), np.zeros((rows, 2), np.float32))

    def loss(self, weights: glove.Weights) -> float:
        return glove.train(weights, self.pairs, self.counts, np.zeros_like(self.trained), threads=1)

    def retrain(self) -> tuple[glove.Weights, float]:
        """Run the kernel from the anchors, and return its weights and seconds."""
        weights, began = self.untrained(), thread_time()
        for _ in range(EPOCHS):
            glove.train(weights, self.pairs, self.counts, self.trained, threads=1)
        return weights, thread_time() - began


def torch_epochs(
    problem: Problem, weights: glove.Weights, rate: float, batch: int
) -> Callable[[], None]:
    """Return a function that trains `weights` in place for an epoch, on the kernel's loss."""
    vectors, biases = (
        torch.nn.Embedding.from_pretrained(torch.from_numpy(table), freeze=False, sparse=True)
        for table in (weights.vectors, weights.biases[:, None])
    )
    optimizer = torch.optim.Adagrad([vectors.weight, biases.weight], lr=rate)
    left, right = map(torch.from_numpy, np.divmod(problem.pairs.astype(np.int64), 1 << ROW_BITS))
    counts = torch.from_numpy(problem.counts)
    targets, emphases = counts.log(), (counts / glove.X_MAX).clamp(max=1) ** 0.75

    def epoch() -> None:
        for cells in torch.randperm(len(counts)).split(batch):
            i, j = left[cells], right[cells]
            fits = (vectors(i) * vectors(j)).sum(dim=1) + (biases(i) + biases(j)).squeeze(1)
            optimizer.zero_grad()
            ((emphases[cells] * (fits - targets[cells]) ** 2).sum() / 2).backward()
            optimizer.step()

    return epoch


def race(problem: Problem) -> None:
    """Print how long torch takes, in each setting, to reach the kernel's loss."""
    weights, seconds = problem.retrain()
    goal = problem.loss(weights)
    rows = [("The kernel", str(EPOCHS), f"{goal:.4f}", f"{seconds:.2f}", "1")]
    for rate, batch in TORCH_SETTINGS:
        weights, spent, epochs = problem.untrained(), 0.0, 0
        epoch = torch_epochs(problem, weights, rate, batch)
        while (loss := problem.loss(weights)) > goal and epochs < MAX_TORCH_EPOCHS:
            began = thread_time()
            epoch()
            spent, epochs = spent + thread_time() - began, epochs + 1
        ratio = f"{'' if loss <= goal else 'over '}{spent / seconds:.1f}"
        name = f"torch, rate {rate}, batches of {batch}"
        rows.append((name, str(epochs), f"{loss:.4f}", f"{spent:.2f}", ratio))
    print_table((f"{len(problem.pairs):,} cells", "Epochs", "Loss", "Seconds", "Ratio"), rows)


def update_against_retraining(slots: list[Labelled]) -> None:
    """Print the cost and the result of both ways to take in the last slot."""
    problem = Problem(slots)
    scored = [row for slot in slots[-2:] for row in slot.scored()]
    tokens = tokenize([article for article, _ in scored])
    ways = {
        "The slot's update, counting included": (
            problem.trainer.weights,
            problem.last_slot_seconds,
        ),
        f"{EPOCHS} epochs from nothing, counting left out": problem.retrain(),
    }
    rows = []
    for name, (weights, seconds) in ways.items():
        problem.space.vocabulary["vectors"] = weights.vectors
        vectors = problem.space.average(tokens)
        figures = (seconds, problem.loss(weights), pr_auc(scored, vectors, vectors))
        rows.append((name, *(f"{figure:.3f}" for figure in figures)))
    print_table(
        (f"Slot {len(slots)}, {len(problem.pairs):,} cells", "Seconds", "Loss", "PR-AUC"), rows
    )


@click.command(help=__doc__)
@click.option("--slots", default=48, show_default=True, help="The period's length so far.")
@with_workbench
def main(bench: Workbench, slots: int) -> None:
    """Print both tables."""
    torch.set_num_threads(1)
    torch.manual_seed(bench.seed)
    torch.sparse.check_sparse_tensor_invariants.disable()  # the default, but it warns unless told
    stream = list(generated_slots(World(bench.seed, ARTICLES_A_SLOT, rhythm=0), START, slots))
    race(Problem(stream[:RACE_SLOTS]))
    update_against_retraining(stream)


if __name__ == "__main__":
    main()
