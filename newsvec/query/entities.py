"""Looks an entity up: its neighbours in the last few periods, and its stories."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple, cast

import msgspec

from newsvec.models.article import Article, short_name
from newsvec.models.features.titles import without_title
from newsvec.models.gist.periods import Calendar, Period
from newsvec.models.insights.entities import Sample, neighbours, seldom_in
from newsvec.models.insights.names import close_spellings, every_name, name_key
from newsvec.models.match import Story
from newsvec.query.history import (
    History,
    Sampler,
    article_count,
    merges_in,
    newest,
)
from newsvec.query.results import Entity, EntityPeriod
from newsvec.query.suggestions import known_names
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.store import load

_PERIODS = 4
_ARTICLES_A_PERIOD = 120_000
_SAMPLED_NAMING = 1000
_SAMPLED_OTHERS = 3000
_STORIES = 10
_DERIVED = b'"derived_names":true'  # such a name is found by one of its words, too


class _Scan(NamedTuple):
    """What some batches hold of an entity. `ids` are those of all the articles that name it."""

    naming: Sample
    everything: Sample
    ids: set[str]


class _Member(msgspec.Struct, gc=False):
    id: str
    story: str
    reprint: bool


class _Prefilter:
    """Says whether a record's JSON may hold a name, without decoding it."""

    def __init__(self, name: str) -> None:
        # `bytes.lower` knows only ASCII, so other letters are tried in each usual case.
        cases = (name, name.lower(), name.upper(), name.title())
        self._forms = {msgspec.json.encode(case)[1:-1].lower() for case in cases}

    def __call__(self, value: bytes) -> bool:
        value = value.lower()
        for form in self._forms:
            if form in value:  # Most records are searched this once.
                whole = (b'"%s"' % form, b'"%s,' % form, _DERIVED)
                if any(each in value for each in whole):
                    return True
        return False


def look_up(connection: Connection, name: str) -> Entity:
    """Scan the latest periods and the window for a name."""
    history, key, prefilter = History(connection), name_key(name), _Prefilter(name)
    periods = _periods(connection, history)
    scans = {label: _scan(history, batches, key, prefilter) for label, batches in periods.items()}
    naming = [article for scan in scans.values() for article in scan.naming.articles]
    if not naming and without_title(name) != name:
        return look_up(connection, without_title(name))
    if not naming:
        sample = [article for scan in scans.values() for article in scan.everything.articles]
        return Entity(name, False, [], [], close_spellings(name, known_names(history, sample)))
    [(written, _)] = Counter(every_name(article)[key] for article in naming).most_common(1)
    read, window = [batch for batches in periods.values() for batch in batches], history.window()
    scanned = {batch.revision for batch in read}
    rest = _scan(
        history, [batch for batch in window if batch.revision not in scanned], key, prefilter
    )
    ids = rest.ids.union(*(scan.ids for scan in scans.values()))
    matched = map(msgspec.json.Decoder(_Member).decode, history.records("matches", read + window))
    members = [member for member in matched if member.id in ids]
    stories = _stories(history, {member.story for member in members}, key, prefilter)
    reprints = {member.id for member in members if member.reprint}
    summaries = [_summarise(label, key, scan, reprints) for label, scan in scans.items()]
    named = [summary for summary in summaries if summary.articles]
    for later, earlier in pairwise(named):
        now, then = (scans[each.period].naming.articles for each in (later, earlier))
        later.gained = seldom_in(then, _only_of(later, earlier), now)
        later.lost = seldom_in(now, _only_of(earlier, later), then)
    return Entity(written, True, summaries, stories, [])


def _stories(history: History, joined: set[str], key: str, prefilter: _Prefilter) -> list[Story]:
    """Return the largest stories that one of `joined` is part of, or that list the entity.

    A record lists only a story's commonest names, but covers articles that have left the window.
    """
    merges = merges_in(history.records("stories", history.window()))
    ids = set(map(merges.current, joined))

    def lists_it(value: bytes) -> bool:
        story = msgspec.json.decode(value, type=Story)
        return key in map(name_key, (*story.entities, *map(short_name, story.places)))

    stories = history.largest_stories(
        5 * _STORIES, lambda id, value: id in ids or (prefilter(value) and lists_it(value))
    )
    return sorted(stories, key=lambda story: not _is_about(story, key))[:_STORIES]


def _is_about(story: Story, key: str) -> bool:
    leading = (*story.entities[:3], *map(short_name, story.places[:2]))
    return key in map(name_key, leading) or key.rpartition(" ")[2] in story.headline.lower().split()


def _periods(connection: Connection, history: History) -> dict[str, list[SlotRecord]]:
    """Return the batches to read of each of the latest periods, the current one first."""
    learning = load(connection.store, state.LEARNING, state.Learning)
    length = cast(Period, learning.period_length if learning else "day")
    batches = defaultdict(list)
    for batch in history.batches:
        calendar = Calendar(length, {})
        calendar.advance(batch.slot)
        batches[str(calendar.label)].append(batch)
    latest = sorted(batches, reverse=True)[:_PERIODS]
    return {label: newest(batches[label], _ARTICLES_A_PERIOD) for label in latest}


def _scan(history: History, batches: list[SlotRecord], key: str, prefilter: _Prefilter) -> _Scan:
    naming, everything, ids = Sampler(_SAMPLED_NAMING), Sampler(_SAMPLED_OTHERS), set[str]()
    decode = msgspec.json.Decoder(Article).decode
    for page in history.pages("articles", batches):
        found = {a.id: v for v in filter(prefilter, page) if key in every_name(a := decode(v))}
        naming.offer([value for id, value in found.items() if id not in ids])
        everything.offer(page)
        ids.update(found)
    sample = Sample(everything.articles(), article_count(batches))
    return _Scan(Sample(naming.articles(), len(ids)), sample, ids)


def _summarise(period: str, key: str, scan: _Scan, reprints: set[str]) -> EntityPeriod:
    naming = Sample([a for a in scan.naming.articles if a.id not in reprints], scan.naming.total)
    found = neighbours(key, naming, scan.everything)
    read, articles = scan.everything.total, naming.total
    return EntityPeriod(period=period, read=read, articles=articles, neighbours=found)


def _only_of(period: EntityPeriod, other: EntityPeriod) -> list[str]:
    """Return the neighbours that one period has and another lacks."""
    others = {name_key(each.name) for each in other.neighbours}
    return [each.name for each in period.neighbours if name_key(each.name) not in others]
