"""Average-linkage clustering (Sokal and Michener 1958) of a sparse graph, from given groups."""

from collections import defaultdict
from heapq import heapify, heappop, heappush

# The index gives an article at most 160 candidates, so it cannot match all of a larger group.
_LARGEST_SAMPLE = 128


class Grouping:
    """Groups of articles, each known by a number, and the sums of the scores between them.

    Attributes:
        sizes: How many articles a group has. One, unless it is set.
    """

    def __init__(self) -> None:
        self.sizes: dict[int, int] = defaultdict(lambda: 1)
        self._ties: dict[int, dict[int, float]] = defaultdict(dict)
        self._joined: dict[int, int] = {}

    def tie(self, one: int, other: int, score: float) -> None:
        """Add to the sum between two different groups."""
        ties = self._ties[one]
        ties[other] = self._ties[other][one] = ties.get(other, 0) + score

    def join_above(self, threshold: float) -> None:
        """Join the two groups with the highest mean score, until none reaches `threshold`."""
        queue = [
            (-mean, one, other)
            for one, ties in self._ties.items()
            for other in ties
            if one < other and (mean := self._mean(one, other)) >= threshold
        ]
        heapify(queue)
        while queue:
            queued, one, other = heappop(queue)
            if one in self._joined or other in self._joined:
                continue
            # Growth only lowers a group's other means, so they are put right when they come up.
            is_current = self._mean(one, other) >= -queued
            for pair in self._join(one, other) if is_current else [(one, other)]:
                if (mean := self._mean(*pair)) >= threshold:
                    heappush(queue, (-mean, *pair))

    def group_of(self, group: int) -> int:
        """Return the group that another is now part of."""
        while group in self._joined:
            group = self._joined[group]
        return group

    def _mean(self, one: int, other: int) -> float:
        smaller, larger = self.sizes[one], self.sizes[other]
        if smaller > larger:
            smaller, larger = larger, smaller
        return self._ties[one][other] / (smaller * min(larger, _LARGEST_SAMPLE))

    def _join(self, kept: int, gone: int) -> list[tuple[int, int]]:
        """Join two groups, and return the pairs whose sums grew."""
        if self.sizes[kept] < self.sizes[gone]:
            kept, gone = gone, kept
        self._joined[gone] = kept
        self.sizes[kept] += self.sizes[gone]
        moved = self._ties.pop(gone)
        del moved[kept], self._ties[kept][gone]
        for other, score in moved.items():
            del self._ties[other][gone]
            self.tie(kept, other, score)
        return [(kept, other) for other in moved]
