"""Looks an entity up: its neighbours in the last few periods, and its stories."""

from collections import Counter, defaultdict
from itertools import chain, pairwise
from operator import attrgetter
from typing import cast

from newsvec.models.article import short_name, without_title
from newsvec.models.gist.periods import Calendar, Period
from newsvec.models.insights.entities import Sample, neighbours, seldom_in
from newsvec.models.insights.names import close_spellings, every_name, name_key
from newsvec.models.match import Story
from newsvec.query.history import History, article_count, newest
from newsvec.query.indexes import WindowStories, read_mentions
from newsvec.query.results import Entity, EntityPeriod
from newsvec.query.suggestions import known_names
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage import state
from newsvec.streams.storage.store import load

_PERIODS = 4
_ARTICLES_A_PERIOD = 120_000
_SAMPLED_NAMING = 1000
_SAMPLED_OTHERS = 3000
_STORIES = 10
_STORIES_FOR_LISTS = 2000


def look_up(history: History, name: str) -> Entity:
    """Find a name in the latest periods and the window."""
    key, periods = name_key(name), _periods(history)
    read = {batch.revision for batches in periods.values() for batch in batches}
    spans = periods | {"": [batch for batch in history.window() if batch.revision not in read]}
    mentions = read_mentions(history, spans)
    naming = {label: mentions[label].naming(name) for label in spans}
    sampled = {label: naming[label][:_SAMPLED_NAMING] for label in periods}
    if not any(sampled.values()) and without_title(name) != name:
        return look_up(history, without_title(name))
    if not any(sampled.values()):
        sample = [each for label in periods for each in mentions[label].sample(_SAMPLED_OTHERS)]
        return Entity(name, False, [], [], close_spellings(name, known_names(history, sample)))
    [(written, _)] = Counter(every_name(a)[key] for a in chain(*sampled.values())).most_common(1)
    summaries = []
    for label, batches in periods.items():
        count, total = len(naming[label]), article_count(batches)
        originals = Sample([each for each in sampled[label] if not each.reprint], count)
        everything = Sample(mentions[label].sample(_SAMPLED_OTHERS) if count > 1 else [], total)
        steady = neighbours(key, originals, everything)
        summaries.append(EntityPeriod(period=label, read=total, articles=count, neighbours=steady))
    for later, earlier in pairwise(summary for summary in summaries if summary.articles):
        now, then = sampled[later.period], sampled[earlier.period]
        later.gained = seldom_in(then, _only_of(later, earlier), now)
        later.lost = seldom_in(now, _only_of(earlier, later), then)
    joined = {each.story for each in chain(*naming.values())}
    return Entity(written, True, summaries, _stories(WindowStories(history), joined, name), [])


def _stories(stories: WindowStories, joined: set[str], name: str) -> list[Story]:
    """Return the largest stories that one of `joined` is part of, or that list the entity.

    A record lists only a story's commonest names, but covers articles that have left the window.
    """
    key = name_key(name)
    largest = {story.id: story for story in stories.largest(5 * _STORIES, joined)}
    for story in stories.largest(_STORIES_FOR_LISTS):
        if key in map(name_key, (*story.entities, *map(short_name, story.places))):
            largest[story.id] = story
    by_size = sorted(largest.values(), key=attrgetter("sources", "articles", "id"), reverse=True)
    return sorted(by_size[: 5 * _STORIES], key=lambda story: not _is_about(story, key))[:_STORIES]


def _is_about(story: Story, key: str) -> bool:
    leading = (*story.entities[:3], *map(short_name, story.places[:2]))
    return key in map(name_key, leading) or key.rpartition(" ")[2] in story.headline.lower().split()


def _periods(history: History) -> dict[str, list[SlotRecord]]:
    """Return the batches to read of each of the latest periods, the current one first."""
    learning = load(history.store, state.LEARNING, state.Learning)
    length = cast(Period, learning.period_length if learning else "day")
    batches = defaultdict(list)
    for batch in history.batches:
        calendar = Calendar(length, {})
        calendar.advance(batch.slot)
        batches[str(calendar.label)].append(batch)
    latest = sorted(batches, reverse=True)[:_PERIODS]
    return {label: newest(batches[label], _ARTICLES_A_PERIOD) for label in latest}


def _only_of(period: EntityPeriod, other: EntityPeriod) -> list[str]:
    """Return the neighbours that one period has and another lacks."""
    others = {name_key(each.name) for each in other.neighbours}
    return [each.name for each in period.neighbours if name_key(each.name) not in others]
