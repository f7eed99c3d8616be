"""`Network` as torch trains it."""

from collections.abc import Mapping, Sequence

import torch

from newsvec.models.network import Network


class Trainable(torch.nn.Module):
    """A `Network` that starts at a linear guess, and is drawn back to it by `penalty`.

    Args:
        inputs: The names of its inputs.
        guesses: For each output, its coefficients by name, with the bias under "".
        linear_only: Inputs that few examples vary, which the hidden layer therefore does not see.
    """

    def __init__(
        self,
        inputs: Sequence[str],
        guesses: Sequence[Mapping[str, float]],
        hidden: int,
        linear_only: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self._guess = torch.tensor([[float(g.get(name, 0)) for name in inputs] for g in guesses])
        self._visible = torch.tensor([float(name not in linear_only) for name in inputs])
        random = torch.Generator().manual_seed(len(inputs))
        inner = torch.randn(hidden, len(inputs), generator=random) / len(inputs) ** 0.5
        self.bias = torch.nn.Parameter(torch.tensor([float(g.get("", 0)) for g in guesses]))
        self.linear = torch.nn.Parameter(self._guess.clone())
        self.inner = torch.nn.Parameter(inner * self._visible)
        self.inner_bias = torch.nn.Parameter(torch.zeros(hidden))
        self.outer = torch.nn.Parameter(torch.zeros(len(guesses), hidden))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        hidden = inputs @ (self.inner * self._visible).T + self.inner_bias
        bounded = torch.nn.functional.softsign(hidden)
        return self.bias + inputs @ self.linear.T + bounded @ self.outer.T

    def penalty(self) -> torch.Tensor:
        moved = (self.linear - self._guess).square().sum()
        return 0.3 * moved + 0.3 * self.outer.square().sum() + 0.1 * self.inner.square().sum()

    def served(self) -> Network:
        return Network(*(getattr(self, name).detach().numpy().copy() for name in Network._fields))
