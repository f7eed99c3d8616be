"""Draws the map of a survey's stories."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from newsvec.models.arrays import Floats, Ints, unit_rows
from newsvec.models.insights.layout import FEWEST_POINTS, lay_out, regions
from newsvec.models.insights.topics import centres_of
from newsvec.models.insights.vocabulary import Vocabulary, phrase
from newsvec.models.model import PARTS
from newsvec.query.insights.reports import NewsMap, Point, Region, Survey
from newsvec.query.replica import Replica

_TOPIC_WEIGHT = 0.8


def draw_map(survey: Survey, replica: Callable[[], Replica], before: NewsMap | None) -> NewsMap:
    """Place the stories, each near where it was `before`, and name the dense regions."""
    if len(survey.stories) < FEWEST_POINTS:
        return NewsMap(survey.topics.as_of, [], [])
    stood = {point.id: (point.x, point.y) for point in before.stories} if before else {}
    start = np.array([stood.get(story.id, (np.nan, np.nan)) for story in survey.stories])
    with threadpool_limits(1):  # the pipeline may need the other cores
        places = lay_out(_vectors(survey, replica()), start).astype(np.float64)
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
            survey.stories, places.round(2).tolist(), region_of.tolist(), strict=True
        )
    ]
    return NewsMap(survey.topics.as_of, points, _named(survey, places, region_of))


def _vectors(survey: Survey, replica: Replica) -> Floats:
    """Join what stories mean to the topics that they touch.

    The rest of a published vector is rare words, which set any two stories equally far apart.
    """
    meaning = replica.embed(survey.founders)[:, slice(*PARTS["meaning"])]
    blends = _TOPIC_WEIGHT * unit_rows(survey.blends**3)
    return unit_rows(np.hstack([unit_rows(meaning), blends]))


def _named(survey: Survey, places: Floats, region_of: Ints) -> list[Region]:
    vocabulary = Vocabulary(survey.founders)
    centres = centres_of(vocabulary.sample, region_of, np.arange(region_of.max() + 1))
    named = []
    for region, centre in enumerate(centres):
        own = places[region_of == region]
        x, y = np.median(own, axis=0).round(2).tolist()
        named.append(Region(phrase(vocabulary.label(centre, 2)), x, y, len(own)))
    return named
