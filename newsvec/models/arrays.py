"""Array types, the decorators that compile kernels, and the array helpers that models share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

Arrays = dict[str, NDArray[Any]]
"""A model's whole state, by name. Stores save the rows that changed, so keep rows in place."""

CACHE_LINE = 64

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "cache": True,
    "forceinline": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}


def kernel(function: F) -> F:
    """Compile `function` with Numba. It releases the GIL, and is cached on disk.

    Sums may be reordered so that they vectorise. That defeats `np.isfinite` inside a kernel: test
    `abs(x) < np.inf` instead. A kernel that another calls is inlined there: a separate copy may
    order its sums otherwise, and which copy runs would depend on what was in the cache.
    """
    return cast(F, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: F) -> F:
    """Like `kernel`, for one that allocates no array: its caller passes any buffers.

    Numba then keeps no reference counts, which cost an atomic operation for each array that one
    kernel hands to another. In a loop over characters or words, that is much of the time.
    """
    options: dict[str, Any] = _OPTIONS | {"_nrt": False}
    return cast(F, numba.njit(**options)(function))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros aligned to a cache line, so that a row spans as few lines as possible."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length one. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return cast(Floats, rows / np.maximum(lengths, np.float32(1e-12))[:, None])


@lean_kernel
def dot(one: Floats | Ints, other: Floats | Ints) -> np.float32:
    """Return the dot product of two vectors, without the cost of a call to BLAS."""
    total = np.float32(0)
    for at in range(len(one)):
        total += np.float32(one[at]) * np.float32(other[at])
    return total


@lean_kernel
def length_of(vector: Floats | Ints) -> np.float32:
    """Return a vector's length, which is never quite zero, so that it can be divided by."""
    return max(np.sqrt(dot(vector, vector)), np.float32(1e-12))


@lean_kernel
def cosine(one: Floats | Ints, other: Floats | Ints) -> np.float32:
    """Return the cosine of two vectors of one length, or 0 if either is all zeros."""
    return dot(one, other) / length_of(one) / length_of(other)


def nested(**parts: Arrays) -> Arrays:
    """Join the states of a model's parts, as `part.name`."""
    return {f"{part}.{name}": a for part, arrays in parts.items() for name, a in arrays.items()}


def part_of(arrays: Arrays, part: str) -> Arrays:
    """Take one part's state back out of what `nested` joined."""
    prefix = f"{part}."
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def look_up(keys: Ints, values: Ints) -> Ints:
    """Return the index of each of `values` among the distinct uint64 hashes `keys`, or -1."""
    places = np.full(len(values), -1)
    _look_up(keys, values, np.full(max(4096, 8 << len(keys).bit_length()), -1, np.int32), places)
    return places


@lean_kernel
def _look_up(keys: Ints, values: Ints, table: Ints, places: Ints) -> None:
    mask = len(table) - 1
    for place, key in enumerate(keys):
        at = np.int64(key >> np.uint64(8)) & mask
        while table[at] >= 0:
            at = (at + 1) & mask
        table[at] = place
    for which, value in enumerate(values):
        at = np.int64(value >> np.uint64(8)) & mask
        while table[at] >= 0:
            if keys[table[at]] == value:
                places[which] = table[at]
            at = (at + 1) & mask


@lean_kernel
def sort_falling(values: Ints, ordered: Ints) -> None:
    """Sort a few hundred distinct `values` into `ordered`, descending. A rank sort vectorises."""
    for value in values:
        rank = 0
        for at in range(len(values)):
            rank += values[at] > value
        ordered[rank] = value


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Give Numba the signature of `prefetch`, and LLVM's instruction for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, arguments[1:]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, *hints])

    return numba.void(array, numba.int64), emit


prefetch = cast(Callable[[NDArray[Any], Any], None], intrinsic(_prefetch))
"""In a kernel, has the processor begin to load `array.flat[offset]`, which need not exist."""


def _add_four(_: Any, total: Any, at: Any, source: Any, offset: Any, scale: Any) -> Any:
    """Give Numba the signature of `add_four`, and LLVM's instructions for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.FloatType(), 4)

        def address(which: int) -> Any:
            array = context.make_array(signature.args[which])(context, builder, arguments[which])
            first = builder.gep(array.data, [arguments[which + 1]])
            return builder.bitcast(first, four.as_pointer())

        scales = four(ir.Undefined)
        for lane in range(4):
            scales = builder.insert_element(scales, arguments[4], cgutils.int32_t(lane))
        product = builder.fmul(scales, builder.load(address(2), align=4), flags=["contract"])
        added = builder.fadd(builder.load(address(0), align=4), product, flags=["contract"])
        builder.store(added, address(0), align=4)

    if all((array.dtype, array.layout) == (numba.float32, "C") for array in (total, source)):
        return numba.void(total, numba.int64, source, numba.int64, numba.float32), emit
    return None


add_four = cast(Callable[[Floats, Any, Floats, Any, Any], None], intrinsic(_add_four))
"""In a kernel, `total[at:][:4] += scale * source.flat[offset:][:4]` in one step, for float32.

Numba vectorises only loops, and none as short as this.
"""
