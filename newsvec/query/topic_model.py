"""Sorts the window's largest stories into topics, as lists and as the regions of a map."""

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
from newsvec.models.features.terms import Features
from newsvec.models.insights.labels import Mark, Vocabulary, labels_of
from newsvec.models.insights.names import entities_of
from newsvec.models.insights.topics import FEWEST_ARTICLES, TopicModel, subject_vectors, with_sagas
from newsvec.models.match import Story
from newsvec.models.model import Embedding
from newsvec.query.history import History
from newsvec.query.indexes import WindowStories, read_sample
from newsvec.query.results import FittedTopics, NewsMap, Point, Region, Topic, TopicList
from newsvec.streams.slot import SLOT_LENGTH, slot_of
from newsvec.streams.storage.state import read_forgotten

_SAMPLED_ARTICLES = 3000
_STORIES = 1000
_MOST_STEPS = 24
_SHOWN = 10


_TOPIC_PULL = 0.8  # beside 1 for the story itself


def fit_topics(
    history: History, embed: Callable[[Features], Embedding], before: FittedTopics
) -> FittedTopics:
    """Fit the window's topics, starting from the last fit's centres."""
    stories, forgotten = WindowStories(history).largest(_STORIES), read_forgotten(history.store)
    known = {id: a for id, a in before.first_articles.items() if id not in forgotten.articles}
    lacking = {story.id: story.first_seen for story in stories if story.id not in known}
    sample, others = read_sample(history, _SAMPLED_ARTICLES, also=lacking)
    firsts = {s.id: known[s.id] for s in stories if s.id in known} | {a.id: a for a in others}
    sample = without_reprints(sample)
    first_articles = [_first_article(story, firsts.get(story.id)) for story in stories]
    found = TopicList(
        as_of=max((b.slot for b in history.batches), default=None), sampled=len(sample)
    )
    if len(sample) < FEWEST_ARTICLES:
        return FittedTopics(found, before.centres)
    features, sampled = Features(sample + first_articles), len(sample)
    sizes = np.sqrt([story.sources for story in stories])
    with threadpool_limits(1, "blas"):
        vectors = subject_vectors(embed(features))
        vectors[sampled:] = with_sagas(vectors[sampled:], [s.saga or s.id for s in stories], sizes)
        model = TopicModel(vectors, before.centres)
        topic_of, fits = model.assign(vectors)
        is_english = np.array([each.language in ("", "eng") for each in features.articles])
        vocabulary = Vocabulary(features.terms, vectors, is_english)
        ids = [id for id, _ in Counter(topic_of[:sampled].tolist()).most_common() if id]
        marks = {id: own for id in ids if (own := vocabulary.marks(topic_of == id, _SHOWN))}
    found.start, slots_a_step, steps = _steps(sample)
    found.step_minutes = slots_a_step * SLOT_LENGTH.seconds // 60
    overall = Counter(name for article in sample for name in entities_of(article).values())
    terms, members = [[mark.text for mark in own] for own in marks.values()], {}
    for id, label, own_terms in zip(marks, labels_of(terms), terms, strict=True):
        articles = np.flatnonzero(topic_of[:sampled] == id)
        # A story that is only just in a topic is a poor example of it, however large.
        relevance = (fits**2 * _label_weights(marks[id], len(fits)))[sampled:] * sizes
        members[id] = _leading(np.flatnonzero(topic_of[sampled:] == id), relevance, stories)
        topic = Topic(
            id=id,
            label=label,
            terms=own_terms,
            share=round(len(articles) / sampled, 4),
            shares=_shares(steps, steps[articles]),
            entities=_typical_entities([sample[at] for at in articles], overall),
            stories=[stories[at] for at in members[id][:_SHOWN]],
            story_count=len(members[id]),
        )
        found.topics.append(topic)
    return FittedTopics(
        found, model.centres, stories, vectors[sampled:].astype(np.float16), members, firsts
    )


def _label_weights(marks: Sequence[Mark], count: int) -> Floats:
    """Weigh each article by how much of a topic's label it has, so that its stories bear it out."""
    return 1.0 + np.bincount(np.concatenate([mark.articles for mark in marks[:3]]), None, count)


def _leading(members: Ints, relevance: Floats, stories: Sequence[Story]) -> list[int]:
    """Order a topic's stories. Each counts for less the more of its saga stand before it."""
    before: Counter[str] = Counter()
    merits = {}
    for at in sorted(members.tolist(), key=lambda at: -relevance[at]):
        before[saga := stories[at].saga or stories[at].id] += 1
        merits[at] = relevance[at] / before[saga]
    return sorted(merits, key=lambda at: -merits[at])


def without_reprints(articles: Sequence[Article]) -> list[Article]:
    """Return the articles of a sample that repeat no earlier one, by their fingerprints."""
    kept: dict[str, Article] = {}
    seen: set[int] = set()
    fingerprints = Features(articles).terms.fingerprints.tolist() if articles else []
    for article, own in zip(articles, fingerprints, strict=True):
        if seen.isdisjoint(own):
            kept.setdefault(article.id, article)
        seen.update(filter(None, own))
    return list(kept.values())


def _first_article(story: Story, first: Article | None) -> Article:
    """Return a story's first article, or what its record says if that has left the window."""
    if first:
        language = "eng" if "eng" in story.headlines else first.language
        return replace(first, title=story.headline or first.title, language=language)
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
    """A step with far fewer articles than the others has no share, as chance would rule it."""
    totals = np.bincount(steps)
    shares = (np.bincount(own, minlength=len(totals)) / totals.clip(1)).round(4).tolist()
    fewest = np.median(totals[totals > 0]) / 5
    return [share if total > fewest else None for share, total in zip(shares, totals, strict=True)]


def _typical_entities(articles: Sequence[Article], overall: Counter[str]) -> list[str]:
    """Return the entities that most sites have in a topic, and have mostly there."""
    mentions = [(name, publisher_of(a)) for a in articles for name in entities_of(a).values()]
    counts = Counter(name for name, _ in mentions)
    sites = Counter(name for name, _ in set(mentions))
    repeated = [name for name in counts if counts[name] > 1]
    return sorted(repeated, key=lambda name: -sites[name] * counts[name] / overall[name])[:_SHOWN]


def draw_map(fitted: FittedTopics, before: NewsMap | None) -> NewsMap:
    """Place the stories, each among those of its topic and near where it was `before`."""
    from newsvec.models.insights.layout import FEWEST_POINTS, lay_out  # loads scikit-learn

    if fitted.vectors is None or len(fitted.stories) < FEWEST_POINTS:
        return NewsMap(fitted.topics.as_of, [], [])
    topics = [(t, fitted.members[t.id]) for t in fitted.topics.topics if t.story_count]
    vectors = fitted.vectors.astype(np.float32)
    for _, members in topics:
        vectors[members] += _TOPIC_PULL * unit_rows(vectors[members].mean(axis=0, keepdims=True))
    previous = {point.id: (point.x, point.y) for point in before.stories} if before else {}
    start = np.array([previous.get(story.id, (np.nan, np.nan)) for story in fitted.stories])
    with threadpool_limits(1):  # the pipeline may need the other cores
        places = lay_out(unit_rows(vectors), start).astype(np.float64).round(2)
    points = [
        Point(s.id, s.headline, s.sources, s.last_seen, x, y, None, s.headlines)
        for s, (x, y) in zip(fitted.stories, places.tolist(), strict=True)
    ]
    regions: list[Region] = []
    for topic, members in topics:
        for at in members:
            points[at].region = len(regions)
        x, y = np.median(places[members], axis=0).round(2).tolist()
        regions.append(Region(topic.label, x, y, len(members), topic.id))
    return NewsMap(fitted.topics.as_of, points, regions)
