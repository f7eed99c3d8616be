"""Array types, and the decorator that compiles the loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Arrays = dict[str, NDArray[Any]]
"""A model's whole state, by name. Stores save the rows that changed, so keep rows in place."""

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` with Numba. It releases the GIL, and is cached on disk.

    Sums may be reordered so that they vectorise. That defeats `np.isfinite` inside a kernel: test
    `abs(x) < np.inf` instead.
    """
    flags = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(nogil=True, cache=True, fastmath=flags, error_model="numpy")
    return cast(F, compiler(function))


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length one. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return cast(Floats, rows / np.maximum(lengths, np.float32(1e-12))[:, None])


def nested(**parts: Arrays) -> Arrays:
    """Join the states of a model's parts, as `part.name`."""
    return {f"{part}.{name}": a for part, arrays in parts.items() for name, a in arrays.items()}


def part_of(arrays: Arrays, part: str) -> Arrays:
    """Take one part's state back out of what `nested` joined."""
    prefix = f"{part}."
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
