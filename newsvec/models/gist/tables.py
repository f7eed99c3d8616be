"""Tables of arrays whose rows stay in place, and that grow by doubling up to a bound."""

import numpy as np

from newsvec.models.arrays import Arrays, Ints


def grow(columns: Arrays, rows: int, bound: int) -> None:
    """Pad each column with zeros, to the power of two that holds `rows`, or to `bound`."""
    size = min(1 << max(rows - 1, 0).bit_length(), bound)
    for name, column in columns.items():
        if len(column) < size:
            columns[name] = np.zeros((size, *column.shape[1:]), column.dtype)
            columns[name][: len(column)] = column


def writable(arrays: Arrays) -> Arrays:
    """Copy those arrays that are read-only, as a store's may be."""
    return {name: np.require(array, None, ["C", "A", "W"]) for name, array in arrays.items()}


class Ring:
    """The latest rows of a stream. Row number `n`, counted from 0, lives at `n % bound`."""

    def __init__(self, bound: int, arrays: Arrays) -> None:
        self.bound = bound
        self.columns = writable(arrays)
        self.total = int(self.columns.pop("total", [0])[0])

    def __len__(self) -> int:
        return min(self.total, self.bound)

    def append(self, **rows: np.ndarray) -> Ints:
        """Add rows to every column, over the oldest when full. Return their numbers."""
        numbers = self.total + np.arange(len(next(iter(rows.values()))))
        self.total += len(numbers)
        grow(self.columns, self.total, self.bound)
        for name, values in rows.items():
            self.columns[name][numbers[-self.bound :] % self.bound] = values[-self.bound :]
        return numbers

    def held(self, name: str) -> np.ndarray:
        """Return the rows of a column that are in use, in no particular order."""
        return self.columns[name][: len(self)]

    def arrays(self) -> Arrays:
        return {**self.columns, "total": np.array([self.total])}
