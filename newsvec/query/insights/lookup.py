"""A name: its neighbours in the last few periods, and its stories."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple, cast

import msgspec

from newsvec.models.article import Article
from newsvec.models.gist.periods import Calendar, Period
from newsvec.models.insights.entities import Sample, neighbours
from newsvec.models.insights.names import close_spellings, every_name, name_key, short_name
from newsvec.models.insights.originals import originals
from newsvec.models.match import Merges, Story
from newsvec.query.history import ID, Archive, Sampler, article_count, newest
from newsvec.query.insights.reports import Company, Entity
from newsvec.streams.records import SlotRecord, StoryRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.store import load

_PERIODS = 4
_ARTICLES_A_PERIOD = 120_000
_SAMPLED_NAMING = 1000
_SAMPLED_OTHERS = 3000
_STORIES = 10
_STORIES_FOR_SPELLINGS = 5000
_NOT_MERGED = b'"merged_into":null'


class _Reading(NamedTuple):
    naming: Sample
    everything: Sample


class _Member(msgspec.Struct, gc=False):
    id: str
    story: str


class _Finder:
    """Tells from a record's JSON, undecoded, whether it may have a name."""

    def __init__(self, name: str) -> None:
        # `bytes.lower` knows only ASCII, so other letters are tried in each usual case.
        cases = (name, name.lower(), name.upper(), name.title())
        self._starts = {msgspec.json.encode(case)[:-1].lower() for case in cases}

    def __call__(self, value: bytes) -> bool:
        value = value.lower()
        for start in self._starts:
            if start in value and (start + b'"' in value or start + b"," in value):
                return True
        return False


def look_up(connection: Connection, name: str) -> Entity:
    """Read the latest periods for a name."""
    archive, key, finder = Archive(connection), name_key(name), _Finder(name)
    periods = _periods(connection, archive)
    readings = {label: _read(archive, batches, key, finder) for label, batches in periods.items()}
    naming = [article for each in readings.values() for article in each.naming.articles]
    if not naming:
        sample = [article for each in readings.values() for article in each.everything.articles]
        return Entity(name, False, [], [], close_spellings(name, _known_names(archive, sample)))
    [(written, _)] = Counter(every_name(article)[key] for article in naming).most_common(1)
    ids = _story_ids(archive, key, finder)
    stories = archive.leading_stories(5 * _STORIES, lambda value: value[ID] in ids)
    stories.sort(key=lambda story: not _is_about(story, key))
    companies = [_company(label, key, reading) for label, reading in readings.items()]
    _compare([company for company in companies if company.articles])
    return Entity(written, True, companies, stories[:_STORIES], [])


def _story_ids(archive: Archive, key: str, finder: _Finder) -> set[bytes]:
    """Return the window's stories in which any article has a name, after merges.

    A story's own record will not do, since it lists only its commonest names.
    """

    def records(topic: str) -> Iterator[bytes]:
        return chain.from_iterable(archive.pages(topic, archive.window()))

    likely = map(msgspec.json.Decoder(Article).decode, filter(finder, records("articles")))
    naming = {article.id for article in likely if key in every_name(article)}
    members = map(msgspec.json.Decoder(_Member).decode, records("matches"))
    ids = {member.story for member in members if member.id in naming}
    merges = Merges[str]()
    listed: dict[str, int] = {}  # the last revision that has the name, of each story
    parted: dict[str, int] = {}  # the last at which it gave back another story, and its names
    for value in records("stories"):
        if _NOT_MERGED not in value or value[ID].decode() in merges or finder(value):
            story = msgspec.json.decode(value, type=StoryRecord)
            home = merges.current(story.id)
            if not merges.note(story.id, story.merged_into, story.revision):
                continue
            if home != story.id and not story.merged_into:
                parted[home] = story.revision
            if key in map(name_key, (*story.entities, *map(short_name, story.places))):
                listed[story.id] = story.revision  # by an article that has left the window, perhaps
    ids |= {id for id, revision in listed.items() if revision >= parted.get(id, 0)}
    return {merges.current(id).encode() for id in ids}


def _is_about(story: Story, key: str) -> bool:
    leading = (*story.entities[:3], *map(short_name, story.places[:2]))
    return key in map(name_key, leading) or key.rpartition(" ")[2] in story.headline.lower().split()


def _periods(connection: Connection, archive: Archive) -> dict[str, list[SlotRecord]]:
    """Return the batches to read of each of the latest periods, the current one first."""
    learning = load(connection.store, state.LEARNING, state.Learning)
    length = cast(Period, learning.period_length if learning else "day")
    batches = defaultdict(list)
    for batch in archive.batches:
        calendar = Calendar(length, {})
        calendar.advance(batch.slot)
        batches[str(calendar.label)].append(batch)
    latest = sorted(batches, reverse=True)[:_PERIODS]
    return {label: newest(batches[label], _ARTICLES_A_PERIOD) for label in latest}


def _read(archive: Archive, batches: list[SlotRecord], key: str, finder: _Finder) -> _Reading:
    likely, everything = Sampler(_SAMPLED_NAMING), Sampler(_SAMPLED_OTHERS)
    for page in archive.pages("articles", batches):
        likely.offer(list(filter(finder, page)))
        everything.offer(page)
    candidates = likely.articles()
    naming = list({a.id: a for a in candidates if key in every_name(a)}.values())
    total = likely.offered * len(naming) / max(len(candidates), 1)
    return _Reading(Sample(naming, total), Sample(everything.articles(), article_count(batches)))


def _company(period: str, key: str, reading: _Reading) -> Company:
    naming, everything = reading
    found = neighbours(key, Sample(originals(naming.articles), naming.total), everything)
    read, articles = round(everything.total), round(naming.total)
    return Company(period=period, read=read, articles=articles, neighbours=found)


def _compare(companies: list[Company]) -> None:
    for later, earlier in pairwise(companies):
        now, then = ({name_key(n.name): n.name for n in c.neighbours} for c in (later, earlier))
        later.gained = [name for key, name in now.items() if key not in then]
        later.lost = [name for key, name in then.items() if key not in now]


def _known_names(archive: Archive, sample: list[Article]) -> list[str]:
    """Return the names of a sample and of the larger stories, commonest first."""
    names = [name for article in sample for name in every_name(article).values()]
    names += [name for s in archive.leading_stories(_STORIES_FOR_SPELLINGS) for name in s.entities]
    distinct: dict[str, str] = {}
    for name, _ in Counter(name for name in names if "," not in name).most_common():
        distinct.setdefault(name_key(name), name)
    return list(distinct.values())
