"""A floor under the figures of docs/quality.md, on real news."""

from datetime import timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.library import days_of, largest_stories, story_figure
from benchmarks.sets import read_set
from newsvec.evaluation.scoring import evaluate_labels
from newsvec.models.article import stable_id
from newsvec.models.features.publisher import credited
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.slot import slots_of
from tests.support.matching import Stream, report

pytestmark = pytest.mark.slow


def figures(folder, name):
    """Return the PR-AUC of the whole vector and of its verbatim part, and the stories' B³."""
    evaluation = evaluate_labels(*read_set(folder, name), PipelineSettings())
    routes = evaluation.pairs["day"].routes
    return routes["vector"].pr_auc, routes["verbatim"].pr_auc, evaluation.stories.f1


def test_a_real_day_of_headlines_in_two_languages(real_data):
    whole, verbatim, stories = figures(real_data, "rss-2023-11-22")
    assert whole >= 0.66
    assert whole >= verbatim + 0.05
    assert stories >= 0.89


def test_a_real_slot_of_gdelt(real_data):
    whole, _, stories = figures(real_data, "gkg-20230702153000")
    assert whole >= 0.70
    assert stories >= 0.965


@pytest.mark.parametrize("name", ["rss-2023-06-22", "rss-2023-11-22"])
def test_the_small_cases_hold_among_real_news(real_data, name):
    apart = {"near-namesake-countries": 8, "different-places": 2, "football": 4}
    apart["daily-template"] = 8
    sources = {"paraphrase": 2, "section-prefix": 1, "google-news-outlets": 3}
    news = [each for slot in read_set(real_data, name).slots for each in slot.articles]
    cases = {case: moved(case, news[-1].time) for case in apart | sources}
    stream, latest = Stream(), {}
    for slot in slots_of("files", chain(news, *cases.values())):
        latest |= {int(story.id, 16): story for story in stream.add(slot.articles).stories}
    found = {case: set(stream.stories(own)) for case, own in cases.items()}
    assert {case: len(found[case]) for case in apart} == apart
    assert {case: [latest[id].sources for id in found[case]] for case in sources} == {
        case: [count] for case, count in sources.items()
    }


def test_a_short_headline_of_a_fire_stays_out_of_a_days_other_fires(real_data):
    news = [each for slot in read_set(real_data, "rss-2023-11-22").slots for each in slot.articles]
    fire = report("Two hurt in fire at Valdoria quay", news[-1].time.replace(hour=8, minute=0))
    stream = Stream()
    for slot in slots_of("files", [*news, fire]):
        stream.add(slot.articles)
    assert stream.stories([fire])[0] not in stream.stories(news)


def moved(case, day):
    """Return a case's articles, with their last on a day, and with pages of their own."""
    slots = read_slots([Path(__file__).parent / f"fixtures/cases/{case}.jsonl"])
    own = [credited(each) for slot in slots for each in slot.articles]
    shift = timedelta(days=(day.date() - own[-1].time.date()).days)
    return [
        replace(a, id=stable_id(case + a.url), url=a.url + case, time=a.time + shift) for a in own
    ]


def test_a_new_stream_of_one_real_event_or_of_a_few(real_data):
    data = read_set(real_data, "rss-2023-11-22")
    for count, size, least in ((1, 60, 0.9), (15, 20, 0.65)):
        stream, articles = Stream(), largest_stories(data, days_of(data)[-1], count, size)
        for slot in slots_of("files", articles):
            stream.add(slot.articles)
        found = np.array(stream.stories(articles), np.uint64)
        assert story_figure(data, articles, found) >= least
