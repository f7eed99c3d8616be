"""Begins a new story where a running affair takes a turn.

The reports of a firing and of the return have the same names, so their centroids hardly differ.
What marks the turn is a **wave**: a story of some age is suddenly reported far more than it has
been. The wave is a new story, which succeeds the old one.
"""

import numpy as np

from newsvec.models.arrays import Bools, Floats, Ints, look_up
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.linking import Graph
from newsvec.models.matching.rows import DENSE_LENGTH, Table
from newsvec.models.matching.stories import StoryState

_HOUR, _DAY = 3600, 24 * 3600
_FEWEST_BEFORE = 10  # originals; a smaller story is only the start of its wave
_SPANS = (0, _HOUR, 2 * _HOUR)  # before the batch, in which a wave may have begun
_LEAD_IN = 6 * _HOUR
_RISE = 4.0
_SURPRISE = 9.0  # the log of the Poisson likelihood ratio


def split_waves(table: Table, graph: Graph, homes: Ints) -> dict[int, int]:
    """Give each wave in the table's last batch its own home, in `homes` and the groups' totals.

    Returns:
        For the id of each story that is succeeded, the index of an article of the wave.
    """
    count, now = len(graph.follows), int(table.slots[-1])
    gains = np.bincount(homes[:count], minlength=len(homes))
    largest: dict[int, StoryState] = {}  # of the stories that are about to merge, by their home
    for home, story in zip(homes[count:].tolist(), graph.stories, strict=True):
        if story.originals > (largest[home].originals if home in largest else _FEWEST_BEFORE - 1):
            largest[home] = story
    running = {
        home: story
        for home, story in largest.items()
        if gains[home] and now - story.first_seen >= _DAY
    }
    if not running:
        return {}
    is_wave = _are_waves(table, list(running.values()), gains[list(running)])
    return {
        story.id: _part(graph, homes, home)
        for (home, story), parts in zip(running.items(), is_wave, strict=True)
        if parts
    }


def note_successors(waves: dict[int, int], joined: Ints, book: StoryBook) -> None:
    """Tell the stories that `split_waves` returned of their successors, given the batch's."""
    for story, at in waves.items():
        book.announce(story).give_way_to(int(joined[at]))


def _are_waves(table: Table, stories: list[StoryState], gains: Ints) -> Bools:
    """Say which stories have a far larger share of the latest articles than they had before.

    That is both over their whole life and in the hours just before, so a wave that was missed at
    its start does not cut its story in the middle. Shares discount the stream's own daily rhythm.
    """
    now = table.slots[-1]
    day = np.flatnonzero((table.slots > now - _DAY) & (table.slots <= now) & ~table.reprint)
    rows = day[table.slots[day] >= now - max(_SPANS) - _LEAD_IN]
    indices = {id: at for at, story in enumerate(stories) for id in (story.id, *story.merges)}
    found = look_up(np.fromiter(indices, np.uint64, len(indices)), table.stories[rows])
    owners, ages = np.array([*indices.values(), len(stories)])[found], now - table.slots[rows]
    sizes, lives = np.array([(each.originals, now - each.first_seen) for each in stories]).T

    def counts(chosen: Bools) -> Floats:
        return np.bincount(owners[chosen], minlength=len(stories) + 1)[:-1].astype(float)

    is_wave = np.zeros(len(stories), np.bool_)
    for span in _SPANS:
        latest, lead_in = ages <= span, (ages > span) & (ages <= span + _LEAD_IN)
        before, seen = np.maximum(sizes - counts(latest), 1), counts(latest) + gains
        of_life = before / (lives - span) * _DAY / len(day)
        expected = latest.sum() * np.maximum(of_life, counts(lead_in) / max(lead_in.sum(), 1))
        surprise = seen * np.log(seen / expected) - seen + expected
        is_wave |= (seen > _RISE * expected) & (surprise > _SURPRISE) & (before >= _FEWEST_BEFORE)
    return is_wave


def _part(graph: Graph, homes: Ints, home: int) -> int:
    """Give the articles of a home another than its stories, and return the articles'."""
    members, sums, sizes = np.flatnonzero(homes == home), graph.groups.sums, graph.groups.sizes
    articles, stories = np.split(members, [np.searchsorted(members, len(graph.follows))])
    wave = graph.directions[articles].sum(axis=0) / DENSE_LENGTH
    sums[stories[0]], sizes[stories[0]] = sums[home] - wave, sizes[home] - len(articles)
    sums[articles[0]], sizes[articles[0]] = wave, len(articles)
    homes[stories], homes[articles] = stories[0], articles[0]
    return int(articles[0])
