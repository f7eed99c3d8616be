"""The reducer of a window whose shards are in other processes."""

import os
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from newsvec.models.arrays import Ints
from newsvec.models.matching.reducer import Reducer
from newsvec.models.matching.rows import Table, directions, writable
from newsvec.models.matching.window import block_of
from newsvec.models.pretrained import Networks
from newsvec.models.static import WIDTH

_ROW_BYTES = 3 * WIDTH


class ShardedReducer(Reducer):
    """Keeps the `directions` of each block in a temporary file.

    A story of one article has no centroid, so clustering and sagas need a few older articles' for
    each new one. Which those are is known only once the pairs are scored, too late to ask a shard.
    """

    def __init__(
        self,
        window_hours: float,
        threshold: float,
        max_matches: int,
        networks: Networks | None = None,
    ) -> None:
        super().__init__(window_hours, threshold, max_matches, networks)
        self._files: dict[int, IO[bytes]] = {}  # by the number of the block's first article

    def directions(self, rows: Ints) -> Ints:
        numbers, firsts = self.window.numbers(rows), np.array(list(self._files))
        which = np.searchsorted(firsts, numbers, "right") - 1
        files, offsets = [file.fileno() for file in self._files.values()], numbers - firsts[which]
        read = bytearray().join(
            os.pread(files[at], _ROW_BYTES, _ROW_BYTES * offset)
            for at, offset in zip(which.tolist(), offsets.tolist(), strict=True)
        )
        return np.frombuffer(read, np.int8).reshape(-1, 3, WIDTH)

    def close(self) -> None:
        """Delete the files."""
        while self._files:
            self._files.popitem()[1].close()

    def _keep(self, number: int, batch: Table) -> None:
        super()._keep(number, batch)
        first = self.window.blocks[block_of(number)].first
        if first not in self._files:
            self._files[first] = TemporaryFile()  # noqa: SIM115 (it lasts as long as its block)
        own = directions(Table._make(map(writable, batch)), np.arange(len(batch.ids)))
        self._files[first].write(own.data)
        self._files[first].flush()

    def _expire(self) -> None:
        super()._expire()
        for first in self._files.keys() - {block.first for block in self.window.blocks.values()}:
            self._files.pop(first).close()
