"""Draws the map of the window's largest stories. Its regions are the topics."""

import numpy as np
from threadpoolctl import threadpool_limits

from newsvec.models.arrays import unit_rows
from newsvec.models.insights.layout import FEWEST_POINTS, lay_out
from newsvec.query.results import FittedTopics, NewsMap, Point, Region

_TOPIC_PULL = 0.8  # beside 1 for the story itself


def draw_map(fitted: FittedTopics, before: NewsMap | None) -> NewsMap:
    """Place the stories, each among those of its topic and near where it was `before`."""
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
