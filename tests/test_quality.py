"""A floor under the figures of docs/quality.md, on real news."""

from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from benchmarks.sets import read_set
from newsvec.evaluation.scoring import evaluate_labels
from newsvec.models.article import stable_id
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.slot import slots_of
from tests.support.matching import Stream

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


def test_the_small_cases_hold_among_real_news(real_data):
    counts = {"near-namesake-countries": 8, "football": 4, "daily-template": 8, "paraphrase": 1}
    news = [each for slot in read_set(real_data, "rss-2023-11-22").slots for each in slot.articles]
    cases = {}
    for name in counts:
        slots = read_slots([Path(__file__).parent / f"fixtures/cases/{name}.jsonl"])
        own = [each for slot in slots for each in slot.articles]
        shift = timedelta(days=(news[-1].time.date() - own[-1].time.date()).days)
        cases[name] = [
            replace(a, id=stable_id(name + a.url), url=a.url + name, time=a.time + shift)
            for a in own
        ]
    stream, articles = Stream(), {a.id: a for some in (news, *cases.values()) for a in some}
    for slot in slots_of("files", sorted(articles.values(), key=lambda each: each.time)):
        stream.add(slot.articles)
    assert {name: len(set(stream.stories(own))) for name, own in cases.items()} == counts
