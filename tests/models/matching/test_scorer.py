from datetime import timedelta

import numpy as np
import pytest

from newsvec.models.matching.density import density_of
from newsvec.streams.inputs.generated import World
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.matching import Stream
from tests.support.news import START, article

FIRST = "Velm dam opens after nine years of delays"
SECOND = "After nine years, dam at Velm finally opens"


def matches_of_last(*articles):
    stream = Stream()
    for each in articles:
        stream.add([each])
    return stream.matches[articles[-1].id]


def test_a_reprint_is_certain_and_another_report_is_likely():
    last = article(FIRST, "c.example")
    found = matches_of_last(article(FIRST, "a.example"), article(SECOND, "b.example"), last)
    assert [match.kind for match in found] == ["reprint", "same-event"]
    assert found[0].score == 1 > found[1].score > 0.8


def test_a_match_is_less_likely_days_later_but_is_still_found():
    [soon], [late] = (
        matches_of_last(article(FIRST), article(SECOND, "b.example", START + timedelta(hours=h)))
        for h in (1, 71)
    )
    assert late.score < soon.score


def test_pages_that_share_only_their_sites_title_are_no_reprints():
    title = "Breaking news, sport and weather from your region"
    people = "Ila Ren", "Bo Talvik", "Mira Dunn", "Oren Quist", "Sana Holt"
    pages = [
        article(title, time=START + timedelta(seconds=n), persons=(name,))
        for n, name in enumerate(people)
    ]
    outcome = Stream().add(pages)
    assert not outcome.segment.rows.reprint.any()
    assert not any(outcome.matches.published)


def test_a_feed_of_few_stories_is_dense_and_a_feed_of_everything_is_sparse():
    world = World(3, 400, bursts=(START,))
    slots = [world.slot(START + n * SLOT_LENGTH) for n in range(8)]
    burst = [each for slot in slots for each in slot if each.story == world.burst(START)[0]]
    everything = World(3, 1150).slot(START)
    densities = []
    for generated in (burst + everything[:100], everything):
        stream = Stream()
        stream.add([each.article for each in generated])
        densities.append(density_of(stream.matcher.window.table).closeness)
    assert densities[0] > 0.8
    assert densities[1] < 0.4


@pytest.mark.slow
def test_generated_stories_are_matched_across_languages():
    world, stream, planted = World(5, 60), Stream(), {}
    for time in (START + n * SLOT_LENGTH for n in range(12)):
        batch = world.slot(time) + world.slot(time, translated=True)
        stream.add([each.article for each in batch])
        planted |= {each.article.id: each for each in batch}
    pairs = [(planted[n], planted[m.id]) for n, found in stream.matches.items() for m in found]
    for across in (True, False):
        right = [
            a.story == b.story
            for a, b in pairs
            if (a.article.language != b.article.language) == across
        ]
        assert len(right) > 300
        assert np.mean(right) > 0.95


def test_only_a_small_stream_of_a_few_large_events_is_a_selection():
    world = World(3, 400, bursts=(START,))
    slots = [world.slot(START + n * SLOT_LENGTH) for n in range(8)]
    burst = [each for slot in slots for each in slot if each.story == world.burst(START)[0]]
    selections = []
    for generated in (burst, burst[:2], World(3, 2000).slot(START)):
        stream = Stream()
        stream.add([each.article for each in generated])
        selections.append(density_of(stream.matcher.window.table).selection)
    assert selections[0] > 0.5
    assert selections[1:] == [0, 0]
