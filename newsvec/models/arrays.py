"""Array types, the decorator that compiles the loops over them, and what all models need."""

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
    `abs(x) < np.inf` instead. A kernel that another calls is inlined there: a separate copy may
    order its sums otherwise, and which copy runs would depend on what was in the cache.
    """
    flags = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(
        nogil=True, cache=True, forceinline=True, fastmath=flags, error_model="numpy"
    )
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


def find(keys: Ints, wanted: Ints) -> Ints:
    """Return the place in `keys` of each of the distinct hashes `wanted`, or -1.

    Scanning the keys takes a nanosecond or two for each, and spares the model an index.
    """
    places = np.full(len(wanted), -1)
    table = np.full(max(4096, 8 << len(wanted).bit_length()), -1, np.int32)
    _scan(np.require(keys, None, ["A", "W"]), wanted, table, places)
    return places


@kernel
def _scan(keys: Ints, wanted: Ints, table: Ints, places: Ints) -> None:
    mask = len(table) - 1
    for i in range(len(wanted)):
        at = np.int64(wanted[i] >> np.uint64(8)) & mask
        while table[at] >= 0:
            at = (at + 1) & mask
        table[at] = i
    for place in range(len(keys)):
        at = np.int64(keys[place] >> np.uint64(8)) & mask
        while table[at] >= 0:
            if wanted[table[at]] == keys[place]:
                places[table[at]] = place
            at = (at + 1) & mask
