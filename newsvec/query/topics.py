"""Fits the topics to a sample of the window, and draws the map of its largest stories."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from newsvec.models.arrays import Floats, Ints, unit_rows
from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.layout import FEWEST_POINTS, lay_out, regions
from newsvec.models.insights.names import entities_of
from newsvec.models.insights.topics import FEWEST_ARTICLES, Factors, TopicModel, centres_of
from newsvec.models.insights.vocabulary import Vocabulary, phrase
from newsvec.models.match import Story
from newsvec.models.model import PARTS
from newsvec.query.history import History, Sampler, decoded, has_id, without_reprints
from newsvec.query.results import FittedTopics, NewsMap, Point, Region, Topic, TopicList
from newsvec.streams.slot import SLOT_LENGTH, slot_of

Embed = Callable[[list[Article]], Floats]

_SAMPLED_ARTICLES = 4000
_STORIES = 1000
_MOST_STEPS = 24
_SHOWN = 10

_TOPIC_WEIGHT = 0.8


def fit_topics(history: History, before: Factors | None) -> FittedTopics:
    """Fit the window's topics, with the last fit's factors as a warm start."""
    stories = history.largest_stories(_STORIES)
    sample, first_articles = _read(history, stories)
    as_of = max((batch.slot for batch in history.batches), default=None)
    vocabulary = Vocabulary(sample)
    if len(sample) < FEWEST_ARTICLES or not vocabulary.terms:
        nothing = TopicList(as_of=as_of, sampled=len(sample))
        return FittedTopics(nothing, before, stories, first_articles, np.zeros((len(stories), 0)))
    with threadpool_limits(1, "blas"):
        model = TopicModel(sample, vocabulary, before)
        of_story, cosines = model.assign(first_articles)
    # A story that is only just in a topic is a poor example of it, however large.
    relevance = cosines**2 * np.sqrt([story.sources for story in stories])[:, None]
    start, slots_a_step, steps = _steps(sample)
    overall = Counter(name for article in sample for name in entities_of(article).values())
    topics = []
    for place, number in enumerate(model.numbers):
        members, terms = model.sample == place, vocabulary.label(model.centres[place], _SHOWN)
        ranked = np.argsort(-relevance[:, place], kind="stable")
        topic = Topic(
            id=number,
            label=phrase(terms[:3]),
            terms=terms,
            share=round(float(members.mean()), 4),
            shares=_shares(steps, steps[members]),
            entities=_typical_entities([sample[at] for at in np.flatnonzero(members)], overall),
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
    return FittedTopics(found, model.factors, stories, first_articles, cosines)


def _read(history: History, stories: Sequence[Story]) -> tuple[list[Article], list[Article]]:
    """Return a sample of the window, and each story's first article."""
    sampler, wanted = Sampler(_SAMPLED_ARTICLES), has_id(story.id for story in stories)
    firsts: list[bytes] = []
    for page in history.pages("articles", history.window()):
        sampler.offer(page)
        firsts += filter(wanted, page)
    found = {article.id: article for article in decoded(Article, firsts)}
    sample = without_reprints(sampler.articles())
    return sample, [_first_article(story, found.get(story.id)) for story in stories]


def _first_article(story: Story, first: Article | None) -> Article:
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


def _typical_entities(articles: Sequence[Article], overall: Counter[str]) -> list[str]:
    """Return the entities that most sites have in a topic, and have mostly there."""
    mentions = [(name, publisher_of(a)) for a in articles for name in entities_of(a).values()]
    counts = Counter(name for name, _ in mentions)
    sites = Counter(name for name, _ in set(mentions))
    repeated = [name for name in counts if counts[name] > 1]
    return sorted(repeated, key=lambda name: -sites[name] * counts[name] / overall[name])[:_SHOWN]


def draw_map(fitted: FittedTopics, embed: Embed, before: NewsMap | None) -> NewsMap:
    """Place the stories, each near where it was `before`, and name the dense regions."""
    if len(fitted.stories) < FEWEST_POINTS:
        return NewsMap(fitted.topics.as_of, [], [])
    previous = {point.id: (point.x, point.y) for point in before.stories} if before else {}
    start = np.array([previous.get(story.id, (np.nan, np.nan)) for story in fitted.stories])
    with threadpool_limits(1):  # the pipeline may need the other cores
        places = lay_out(_vectors(fitted, embed), start).astype(np.float64)
    region_of = regions(places)
    points = [
        Point(
            s.id,
            s.headline,
            s.sources,
            s.last_seen,
            x,
            y,
            region if region >= 0 else None,
            s.headlines,
        )
        for s, (x, y), region in zip(
            fitted.stories, places.round(2).tolist(), region_of.tolist(), strict=True
        )
    ]
    return NewsMap(fitted.topics.as_of, points, _labelled_regions(fitted, places, region_of))


def _vectors(fitted: FittedTopics, embed: Embed) -> Floats:
    """Concatenate each story's `meaning` vector and its cosines with the topics.

    The rest of a published vector is rare words, which set any two stories equally far apart.
    """
    meaning = embed(fitted.first_articles)[:, slice(*PARTS["meaning"])]
    cosines = _TOPIC_WEIGHT * unit_rows(fitted.cosines**3)
    return unit_rows(np.hstack([unit_rows(meaning), cosines]))


def _labelled_regions(fitted: FittedTopics, places: Floats, region_of: Ints) -> list[Region]:
    vocabulary = Vocabulary(fitted.first_articles)
    centres = centres_of(vocabulary.sample, region_of, np.arange(region_of.max() + 1))
    named = []
    for region, centre in enumerate(centres):
        own = places[region_of == region]
        x, y = np.median(own, axis=0).round(2).tolist()
        named.append(Region(phrase(vocabulary.label(centre, 2)), x, y, len(own)))
    return named
