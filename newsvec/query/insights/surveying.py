"""Learns the topics from a sample of the window, and files its leading stories under them."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from newsvec.models.arrays import Ints
from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import entities_of
from newsvec.models.insights.originals import originals
from newsvec.models.insights.topics import FEWEST_ARTICLES, Factors, TopicModel
from newsvec.models.insights.vocabulary import Vocabulary, phrase
from newsvec.models.match import Story
from newsvec.query.history import ID, Archive, Sampler, decoded
from newsvec.query.insights.reports import Survey, Topic, TopicList
from newsvec.streams.slot import SLOT_LENGTH, slot_of

_SAMPLED_ARTICLES = 4000
_LEADING_STORIES = 1000
_MOST_STEPS = 24
_SHOWN = 10


def survey(archive: Archive, before: Factors | None) -> Survey:
    """Survey the window, going on from the factors of the last survey."""
    stories = archive.leading_stories(_LEADING_STORIES)
    sample, founders = _read(archive, stories)
    as_of = max((batch.slot for batch in archive.batches), default=None)
    vocabulary = Vocabulary(sample)
    if len(sample) < FEWEST_ARTICLES or not vocabulary.terms:
        nothing = TopicList(as_of=as_of, sampled=len(sample))
        return Survey(nothing, before, stories, founders, np.zeros((len(stories), 0)))
    with threadpool_limits(1, "blas"):
        model = TopicModel(sample, vocabulary, before)
        of_story, blends = model.assign(founders)
    # A story that is only just in a topic is a poor example of it, however large.
    standing = blends**2 * np.sqrt([story.sources for story in stories])[:, None]
    start, slots_a_step, steps = _steps(sample)
    everyone = Counter(name for article in sample for name in entities_of(article).values())
    topics = []
    for place, number in enumerate(model.numbers):
        members, terms = model.sample == place, vocabulary.label(model.centres[place], _SHOWN)
        ranked = np.argsort(-standing[:, place], kind="stable")
        topic = Topic(
            id=number,
            label=phrase(terms[:3]),
            terms=terms,
            share=round(float(members.mean()), 4),
            shares=_shares(steps, steps[members]),
            entities=_leading([sample[at] for at in np.flatnonzero(members)], everyone),
            stories=[stories[at] for at in ranked[of_story[ranked] == place][:_SHOWN]],
        )
        topics.append(topic)
    found = TopicList(
        as_of=as_of,
        sampled=len(sample),
        start=start,
        step_minutes=slots_a_step * SLOT_LENGTH.seconds // 60,
        topics=sorted(topics, key=lambda topic: -topic.share),
    )
    return Survey(found, model.factors, stories, founders, blends)


def _read(archive: Archive, stories: Sequence[Story]) -> tuple[list[Article], list[Article]]:
    """Return a sample of the window, and an article to stand for each story."""
    sampler, wanted = Sampler(_SAMPLED_ARTICLES), {story.id.encode() for story in stories}
    firsts: list[bytes] = []
    for page in archive.pages("articles", archive.window()):
        sampler.offer(page)
        firsts += [value for value in page if value[ID] in wanted]
    found = {article.id: article for article in decoded(Article, firsts)}
    return originals(sampler.articles()), [_founder(s, found.get(s.id)) for s in stories]


def _founder(story: Story, first: Article | None) -> Article:
    """Return a story's first article, or what its record says if that has left the window."""
    if first:
        return replace(first, title=story.headline or first.title)
    stand_in = Article(id=story.id, url="", time=story.first_seen, title=story.headline)
    return replace(stand_in, names=story.entities, locations=story.places)


def _steps(sample: Sequence[Article]) -> tuple[datetime, int, Ints]:
    """Return when the first step starts, the slots in a step, and each article's step."""
    start = slot_of(min(article.time for article in sample))
    slots = np.array([(article.time - start) // SLOT_LENGTH for article in sample])
    width = math.ceil((slots.max() + 1) / _MOST_STEPS)
    width = width if width <= 2 else 4 * math.ceil(width / 4)  # whole hours
    return start, width, slots // width


def _shares(steps: Ints, own: Ints) -> list[float | None]:
    totals = np.bincount(steps).tolist()
    counts = np.bincount(own, minlength=len(totals)).tolist()
    return [round(n / total, 4) if total else None for n, total in zip(counts, totals, strict=True)]


def _leading(articles: Sequence[Article], everyone: Counter[str]) -> list[str]:
    """Return the entities that most sites have in a topic, and have mostly there."""
    mentions = [(name, publisher_of(a)) for a in articles for name in entities_of(a).values()]
    counts = Counter(name for name, _ in mentions)
    sites = Counter(name for name, _ in set(mentions))
    repeated = [name for name in counts if counts[name] > 1]
    return sorted(repeated, key=lambda name: -sites[name] * counts[name] / everyone[name])[:_SHOWN]
