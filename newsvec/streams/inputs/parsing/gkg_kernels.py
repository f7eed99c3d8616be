"""Two compiled passes over GKG's bytes, neither of which holds the GIL.

Three quarters of a row's 12 kB are never read, and most of the rest is lists. One pass empties the
unread columns before any text is decoded, and the other reads the lists of many rows at once.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import msgspec
import numpy as np

from newsvec.models.arrays import Bools, Ints, kernel, lean_kernel
from newsvec.streams.limits import (
    MAX_LIST_ITEMS,
    MAX_NAME_CHARS,
    MAX_NAMES,
    MAX_REJECT_CHARS,
    MAX_ROW_BYTES,
)

Names = tuple[str, ...]
Lists = tuple[Names, Names, Names, Names, Names, Names]
"""A row's persons, organizations, names, themes, places and countries."""

WIDTH = 27
LIST_COLUMNS = (7, 8, 9, 10, 11, 12, 13, 14, 23)

_CELLS = len(LIST_COLUMNS)
# Where each is in `LIST_COLUMNS`. In those that end in `_AT`, each item has its offset in the text.
_THEMES, _THEMES_AT, _PLACES, _PLACES_AT, _PERSONS, _PERSONS_AT, _ORGS, _ORGS_AT = range(8)
_NAMES_AT = 8
_NAME_LENGTHS, _CODE_LENGTHS = (1, MAX_NAME_CHARS), (2, 2)
_MAX_PLACES = 1_000
_TAB, _NEWLINE, _SPACE, _HASH, _COMMA, _MINUS, _ZERO, _SEMICOLON = b"\t\n #,-0;"
_LISTS = 6
_RECENT_TEXTS = 1 << 16
_STR16, _ARRAY32 = 0xDA, b"\xdd"  # MessagePack's markers
_STRIDE = 32
_decode_texts = msgspec.msgpack.Decoder(list[str]).decode


class _Found(NamedTuple):
    """Lists whose items are places among some texts, so that a common name is decoded once.

    Attributes:
        ends: Where each list ends in `items`, after a 0.
        texts: Each as MessagePack. `starts` says where each begins, and where the last ends.
        recent: The last text that had each hash, by its place plus one.
        sizes: How many lists and how many texts there are so far.
    """

    ends: Ints
    items: Ints
    texts: Ints
    starts: Ints
    recent: Ints
    sizes: Ints


def only_columns(lines: memoryview, columns: Collection[int]) -> memoryview:
    """Return whole lines of a file as GDELT writes it, with all other columns emptied.

    A line of another width stays as it is, and so does as much of any as a reject would show.
    """
    is_read = np.zeros(WIDTH, np.bool_)
    is_read[list(columns)] = True
    kept = np.empty(len(lines), np.uint8)
    return kept.data[: _copy_columns(np.frombuffer(lines, np.uint8), is_read, kept)]


def read_lists(cells: Sequence[bytes]) -> list[Lists]:
    """Read the `LIST_COLUMNS` of some rows, given as UTF-8, one row after another."""
    data = np.frombuffer(b"".join(cells), np.uint8)
    bounds = np.fromiter(accumulate(map(len, cells), initial=0), np.int64, len(cells) + 1)
    lists = len(cells) // _CELLS * _LISTS
    most = min(len(data), lists * MAX_NAMES)
    found = _Found(
        ends=np.zeros(lists + 1, np.int32),
        items=np.empty(most, np.int32),
        texts=np.empty(len(data) + 3 * most, np.uint8),
        starts=np.zeros(most + 1, np.int32),
        recent=np.zeros(_RECENT_TEXTS, np.int32),
        sizes=np.zeros(2, np.int64),
    )
    _read_lists(data, bounds, found)
    count = int(found.sizes[1])
    texts = _decode_texts(_ARRAY32 + count.to_bytes(4) + found.texts.data[: found.starts[count]])
    items = tuple(np.fromiter(texts, object, count)[found.items[: found.ends[-1]]].tolist())
    each = map(items.__getitem__, starmap(slice, pairwise(found.ends.tolist())))
    return list(zip(*[each] * _LISTS, strict=True))


@lean_kernel
def _copy_columns(data: Ints, is_read: Bools, kept: Ints) -> int:
    at = size = 0
    while at < len(data):
        line, line_in_kept, column, has_themes = at, size, 0, False
        while True:
            end = _next_break(data, at)
            is_kept = column >= len(is_read) or (is_read[column] and not has_themes)
            has_themes = column == LIST_COLUMNS[_THEMES] and end - at > 1  # so skip its long twin
            stop = end if is_kept else min(end, line + MAX_REJECT_CHARS)
            size = _copy(data, at, stop, kept, size)
            size = _copy(data, end, min(end + 1, len(data)), kept, size)
            at, column = end + 1, column + 1
            if end == len(data) or data[end] == _NEWLINE:
                break
        if column != len(is_read) or end - line > MAX_ROW_BYTES:
            size = _copy(data, line, min(at, len(data)), kept, line_in_kept)
    return size


@lean_kernel
def _next_break(data: Ints, at: int) -> int:
    """Return the place of the next tab or line feed, or the end."""
    while at + _STRIDE <= len(data):
        found = False
        for step in range(_STRIDE):  # with no exit and an unsigned index, this vectorises
            found |= bool(np.uint8(data[np.uint64(at + step)] - _TAB) < 2)
        if found:
            break
        at += _STRIDE
    while at < len(data) and data[at] != _TAB and data[at] != _NEWLINE:
        at += 1
    return at


@lean_kernel
def _copy(data: Ints, start: int, end: int, out: Ints, size: int) -> int:
    """Append `data[start:end]` to `out[:size]`, and return the new size."""
    for step in range(end - start):
        out[np.uint64(size + step)] = data[np.uint64(start + step)]
    return size + max(end - start, 0)


@kernel
def _read_lists(data: Ints, bounds: Ints, found: _Found) -> None:
    """Add six lists for each row to `found`.

    Cell i is `data[bounds[i]:bounds[i + 1]]`. Every array of spans has a start and an end a row.
    """
    spans, order = np.empty((MAX_LIST_ITEMS, 2), np.int64), np.empty(MAX_LIST_ITEMS, np.int64)
    places, hashes = np.empty((2, _MAX_PLACES, 2), np.int64), np.empty(_MAX_PLACES, np.uint64)
    for row in range(0, len(bounds) - 1, _CELLS):
        # An empty column is made up for by its twin. Themes come from the plain list, which is
        # half as long, and which GDELT writes in order of first mention.
        for twins in (
            (_PERSONS_AT, _PERSONS),
            (_ORGS_AT, _ORGS),
            (_NAMES_AT, _NAMES_AT),
            (_THEMES, _THEMES_AT),
        ):
            for cell in twins:
                count = _split(data, bounds[row + cell], bounds[row + cell + 1], spans, order)
                if cell not in (_THEMES, _PERSONS, _ORGS):
                    _sort_by_offset(data, spans, order[:count], _COMMA)
                    for item in range(count):  # `name,offset`, where a name may hold commas
                        comma = _last(data, spans[item, 0], spans[item, 1], _COMMA)
                        spans[item, 1] = comma if comma >= spans[item, 0] else spans[item, 1]
                if _put_distinct(data, spans, order[:count], _NAME_LENGTHS, hashes, found):
                    break
            found.sizes[0] += 1
        count = _read_places(data, bounds[row + _PLACES :], spans, order, places, hashes)
        for part, lengths in enumerate((_NAME_LENGTHS, _CODE_LENGTHS)):
            _put_distinct(data, places[part], order[:count], lengths, hashes, found)
            found.sizes[0] += 1


@kernel
def _read_places(data: Ints, cells: Ints, spans: Ints, order: Ints, places: Ints, ids: Ints) -> int:
    """Put the spans of the places' names and countries in `places`, and return their number.

    Mentions give the order, but their names are as written, such as "French". The plain list has
    each place's own name, and the two share a feature id.
    """
    found, marks = 0, np.empty(9, np.int64)
    for is_mentions in range(1, -1, -1):
        count = _split(data, cells[is_mentions], cells[is_mentions + 1], spans, order)
        if is_mentions:
            _sort_by_offset(data, spans, order[:count], _HASH)
        for item in order[:count]:
            id_start, id_end = _mark_place(data, spans[item, 0], spans[item, 1], is_mentions, marks)
            feature = _hash(data, id_start, id_end)
            place = _index(ids, found, feature)
            if id_start <= id_end and place < _MAX_PLACES:
                ids[place], found = feature, max(found, place + 1)
                places[0, place, 0], places[0, place, 1] = marks[0] + 1, marks[1]
                places[1, place, 0], places[1, place, 1] = marks[1] + 1, marks[2]
    for place in range(found):
        order[place] = place
    return found


@lean_kernel
def _mark_place(data: Ints, start: int, end: int, is_mention: int, marks: Ints) -> tuple[int, int]:
    """Find a place's `#` marks. Return the span of its id, reversed if marks are lacking."""
    if is_mention:  # type#name#country#adm1#adm2#latitude#longitude#id#offset
        for mark in range(7, -1, -1):
            marks[mark] = end = _last(data, start, end, _HASH)
        return (marks[6] + 1, marks[7]) if end >= start else (1, 0)
    for mark in range(6):  # type#name#country#adm1#latitude#longitude#id
        marks[mark] = _first(data, start, end, _HASH)
        start = marks[mark] + 1
    return start, end


@lean_kernel
def _split(data: Ints, at: int, end: int, spans: Ints, order: Ints) -> int:
    """Find the first items of a list that are not empty, and return their number."""
    count = 0
    for _ in range(MAX_LIST_ITEMS):
        if at >= end:
            break
        stop = _first(data, at, end, _SEMICOLON)
        spans[count, 0], spans[count, 1], order[count] = at, stop, count
        at, count = stop + 1, count + (stop > at)
    return count


@kernel
def _sort_by_offset(data: Ints, spans: Ints, order: Ints, separator: int) -> None:
    """Order items by the number that ends each. If one is damaged, they stay as written."""
    is_sound, is_sorted = True, True
    for item in range(len(order)):
        offset, digits, sign = 0, 0, 1
        start, end = spans[item, 0], spans[item, 1]
        for at in range(_last(data, start, end, separator) + 1, end):
            if _ZERO <= data[at] <= _ZERO + 9:
                offset, digits = 10 * offset + int(data[at]) - _ZERO, digits + 1
            elif data[at] == _MINUS and not digits:
                sign = -1
            else:  # a space may stand before or after the number
                is_sound &= data[at] == _SPACE and (not digits or at == end - 1)
        order[item] += sign * offset * MAX_LIST_ITEMS
        is_sound &= 0 < digits < 14
        is_sorted &= item == 0 or order[item - 1] < order[item]
    if is_sound and not is_sorted:
        order.sort()
    for item in range(len(order)):
        order[item] = order[item] % MAX_LIST_ITEMS if is_sound else item


@lean_kernel
def _put_distinct(
    data: Ints, spans: Ints, order: Ints, lengths: tuple[int, int], hashes: Ints, found: _Found
) -> int:
    """Make the next list of the first distinct texts within `lengths`, and return their number."""
    count, first = 0, found.ends[found.sizes[0]]
    for item in order:
        start, end, characters = spans[item, 0], spans[item, 1], 0
        for byte in range(start, end):
            characters += data[np.uint64(byte)] >> 6 != 2  # UTF-8 goes on with 10xxxxxx
        hashes[count] = _hash(data, start, end)
        fits = lengths[0] <= characters <= lengths[1]
        if fits and _index(hashes, count, hashes[count]) == count:
            found.items[first + count] = _put_text(data, start, end, hashes[count], found)
            count += 1
            if count == MAX_NAMES:
                break
    found.ends[found.sizes[0] + 1] = first + count
    return count


@lean_kernel
def _put_text(data: Ints, start: int, end: int, hashed: np.uint64, found: _Found) -> int:
    """Return a text's place, after adding it unless it is still among the recent ones."""
    _, _, texts, starts, recent, sizes = found
    slot, size = np.int64(hashed >> np.uint64(24)) % _RECENT_TEXTS, end - start
    place = int(recent[slot]) - 1
    if place >= 0 and starts[place + 1] - starts[place] == size + 3:
        differs = False
        for at in range(size):
            differs |= texts[np.uint64(starts[place] + 3 + at)] != data[np.uint64(start + at)]
        if not differs:
            return place
    place, at = int(sizes[1]), starts[sizes[1]]
    texts[at], texts[at + 1], texts[at + 2] = _STR16, size >> 8, size & 0xFF
    starts[place + 1] = _copy(data, start, end, texts, at + 3)
    recent[slot] = sizes[1] = place + 1
    return place


@lean_kernel
def _first(data: Ints, at: int, end: int, byte: int) -> int:
    """Return the first place of a byte in a span, or a place from its end on."""
    while at < end and data[np.uint64(at)] != byte:
        at += 1
    return at


@lean_kernel
def _last(data: Ints, start: int, end: int, byte: int) -> int:
    """Return the last place of a byte in a span, or a place before its start."""
    end -= 1
    while end >= start and data[np.uint64(end)] != byte:
        end -= 1
    return end


@lean_kernel
def _hash(data: Ints, start: int, end: int) -> np.uint64:
    """FNV-1a."""
    state = np.uint64(0xCBF29CE484222325)
    for at in range(start, end):
        state = (state ^ np.uint64(data[np.uint64(at)])) * np.uint64(0x100000001B3)
    return state


@lean_kernel
def _index(hashes: Ints, count: int, wanted: np.uint64) -> int:
    """Return the place of a hash among the first `count`, or `count`."""
    at = 0
    while at < count and hashes[at] != wanted:
        at += 1
    return at
