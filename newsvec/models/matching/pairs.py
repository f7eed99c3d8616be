"""Finds each article's candidates, and measures how alike it and each of them are."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, kernel
from newsvec.models.features.terms import PAGE_PRINT, Kind
from newsvec.models.matching.index import STRONG_WORDS, Run, find_candidates, find_repeats
from newsvec.models.matching.rows import DENSE_LENGTH
from newsvec.models.matching.signatures import SCANNED, find_similar
from newsvec.models.matching.window import Selection

# Pages that share only a site's standing title, or its sidebar, share a fingerprint too.
_REPRINT_COSINE = 0.6
_SAME_SITE_REPRINT_COSINE = 0.8
_SAME_PAGE_REPRINT_COSINE = 0.4  # some sites tell articles apart by the fragment alone

_Terms = tuple[Ints, Ints, Ints, Ints]


@dataclass(frozen=True)
class Pairs:
    """p pairs of a query and another article, sorted by query. Each array has p rows.

    Attributes:
        query: The query's row in its batch.
        other: The other articles.
        cosine: Of their vectors, without the blur of hashing.
        parts: The cosines of their words, of their meanings and of their gists: (p, 3).
        shared: For the query and the other, the squared weight of each `Kind` of term that both
            have: (p, 2, kinds).
        common: How many terms they share.
        earlier: The other came first. Within a batch, most pairs are there both ways round.
        reprint: They share a fingerprint, and are much alike.
    """

    query: Ints
    other: Selection
    cosine: Floats
    parts: Floats
    shared: Floats
    common: Floats
    earlier: Bools
    same_site: Bools
    reprint: Bools

    def __len__(self) -> int:
        return len(self.query)

    def take(self, places: Ints) -> Self:
        """Return some of the pairs, in the order given."""
        arrays = (field.name for field in fields(self) if field.name != "other")
        taken = {name: getattr(self, name)[places] for name in arrays}
        return replace(self, other=self.other.take(places), **taken)


def candidate_pairs(
    runs: list[Run],
    batch: Run,
    reach: tuple[int, int],
    strong: float = STRONG_WORDS,
    scanned: int = SCANNED,
) -> Pairs:
    """Measure each article of `batch` with those that share its words, meaning or fingerprint."""
    repeated = find_repeats(runs, batch, reach)
    batch.rows.reprint[:] |= (repeated >= 0).any(axis=1)  # a suspicion, which the pairs settle
    found = [
        find_candidates(runs, batch, reach, strong),
        find_similar(runs, batch, reach, scanned),
        (np.nonzero(repeated >= 0)[0], repeated[repeated >= 0]),
    ]
    query, numbers = map(np.concatenate, zip(*found, strict=True))
    kept = _earliest(query, Selection(runs, numbers), batch)
    return _closest_revisions(compare(batch, query[kept], Selection(runs, numbers[kept])))


def _earliest(query: Ints, other: Selection, batch: Run) -> Ints:
    """Return the place of each distinct pair, by query.

    A URL that came again has two rows. It is no match for itself, and one match for others unless
    its headline changed.
    """
    ids = other.column("ids")
    keys = _pair_keys(query, ids ^ other.column("fingerprints")[:, 0])
    order = np.argsort(keys)
    keys, numbers = keys[order], other.numbers[order]
    starts = np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
    lowest = np.minimum.reduceat(numbers << 24 | np.arange(len(keys)) & 0xFFFFFF, starts)
    places = order[starts + ((lowest - starts) & 0xFFFFFF)]
    return np.asarray(places[ids[places] != batch.rows.ids[query[places]]])


def _closest_revisions(pairs: Pairs) -> Pairs:
    """Keep, of a query's pairs with the revisions of one article, only the closest."""
    keys = _pair_keys(pairs.query, pairs.other.column("ids"))
    if np.diff(np.sort(keys)).all():  # nearly always, and far quicker to see
        return pairs
    order = np.argsort(-pairs.cosine, kind="stable")
    return pairs.take(order[np.unique(keys[order], return_index=True)[1]])


def _pair_keys(query: Ints, hashes: Ints) -> Ints:
    """With the query in their top bits, hashes still tell its candidates apart."""
    return query.astype(np.uint64) << np.uint64(44) | hashes >> np.uint64(20)


def compare(queries: Run, query: Ints, other: Selection) -> Pairs:
    """Measure the pairs of `queries`' rows `query` with the articles `other`."""
    ours, directory = queries.rows, _directory(queries)
    parts, common = np.zeros((len(query), 3), np.float32), np.zeros(len(query), np.float32)
    shared = np.zeros((len(query), 2, len(Kind)), np.float32)
    for run, places, rows in other.by_run():
        _sparse_dots(
            _terms(queries), directory, _terms(run), query, rows, places, parts, common, shared
        )
        _dense_dots(ours.dense, run.rows.dense, query, rows, places, parts)
    lengths = other.column("lengths")
    cosine = np.einsum("pi,pi,pi->p", parts, ours.lengths[query], lengths)
    prints = ours.fingerprints[query]
    same_print = (prints == other.column("fingerprints")) & (prints != 0)
    same_site = ours.sites[query] == other.column("sites")
    verbatim = (parts[:, 0] + parts[:, 1]) / 2
    alike = verbatim >= np.where(same_site, _SAME_SITE_REPRINT_COSINE, _REPRINT_COSINE)
    same_page = same_print[:, PAGE_PRINT] & (verbatim >= _SAME_PAGE_REPRINT_COSINE)
    reprint = same_page | (same_print.any(axis=1) & alike)
    earlier = other.numbers < queries.first + query
    return Pairs(query, other, cosine, parts, shared, common, earlier, same_site, reprint)


def strongest(pairs: Pairs, scores: Floats, threshold: float, limit: int) -> Ints:
    """Return the places of each query's best pairs above the threshold, by query and then score."""
    above = np.flatnonzero(scores >= threshold)
    order = above[np.lexsort((-pairs.other.numbers[above], -scores[above], pairs.query[above]))]
    return order[ranks_within(pairs.query[order]) < limit]


def ranks_within(groups: Ints) -> Ints:
    """Return each place's rank, from 0, within its run of the sorted `groups`."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _terms(run: Run) -> _Terms:
    return run.starts, run.rows.keys, run.rows.weights, run.rows.kinds


def _directory(run: Run) -> Ints:
    """Return, for each row and each top byte of a key, the last entry with that byte, or -1."""
    directory = np.full(len(run.rows) << 8, -1, np.int32)
    places = np.repeat(np.arange(len(run.rows)) << 8, run.rows.sizes) + (run.rows.keys >> 24)
    np.maximum.at(directory, places, np.arange(len(places), dtype=np.int32))
    return directory.reshape(-1, 256)


@kernel
def _sparse_dots(
    our_terms: _Terms, directory: Ints, their_terms: _Terms,
    query: Ints, rows: Ints, places: Ints, parts: Floats, common: Floats, shared: Floats,
) -> None:  # fmt: skip
    our_starts, our_keys, our_weights, our_kinds = our_terms
    their_starts, their_keys, their_weights, their_kinds = their_terms
    for pair, place in enumerate(places):
        row = query[place]
        for theirs in range(their_starts[rows[pair]], their_starts[rows[pair] + 1]):
            key = their_keys[theirs]
            ours = directory[row, key >> 24]
            if ours < 0:
                continue
            while ours > our_starts[row] and our_keys[ours] > key:
                ours -= 1
            if our_keys[ours] == key:
                a, b = our_weights[ours] / 65535, their_weights[theirs] / 65535
                parts[place, 0] += a * b
                common[place] += 1
                shared[place, 0, our_kinds[ours]] += a * a
                shared[place, 1, their_kinds[theirs]] += b * b


@kernel
def _dense_dots(
    ours: Ints, theirs: Ints, query: Ints, rows: Ints, places: Ints, parts: Floats
) -> None:
    for pair, place in enumerate(places):
        for part in range(2):
            a, b = ours[query[place], part], theirs[rows[pair], part]
            total = np.int32(0)
            for at in range(len(a)):
                total = np.int32(total + np.int32(a[at]) * np.int32(b[at]))
            parts[place, 1 + part] = total / DENSE_LENGTH**2
