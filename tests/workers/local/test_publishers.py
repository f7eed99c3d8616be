"""Small cases, replayed: what is one story, one source and one article."""

from pathlib import Path

import pytest

from newsvec.streams.inputs.files.source import read_slots
from tests.support.news import publish, published

CASES = Path(__file__).parents[2] / "fixtures" / "cases"


def stories_of(case, path):
    publish(path, read_slots([CASES / f"{case}.jsonl"]))
    latest = {story["id"]: story for story in published(path, "stories")}
    return [story for story in latest.values() if not story["merged_into"]]


@pytest.mark.parametrize(
    ("case", "sources", "reprints"),
    [
        ("url-variants", 1, 7),
        ("url-variants-short-title", 1, 3),
        ("suffix-wire", 1, 6),
        ("google-news-wire", 1, 3),
        ("google-news-outlets", 3, 0),
        ("section-prefix", 1, 2),
        ("subdomains", 1, 0),
        ("source-spelling", 1, 0),
        ("paraphrase", 2, 0),
    ],
)
def test_each_case_is_one_story(case, sources, reprints, tmp_path):
    [story] = stories_of(case, tmp_path)
    assert (story["sources"], story["reprints"]) == (sources, reprints)


@pytest.mark.parametrize(
    ("case", "sizes"),
    [
        ("near-namesake-countries", [1] * 8),
        ("different-places", [2, 2]),
        ("football", [1] * 4),
        ("daily-template", [1] * 8),
    ],
)
def test_one_wording_for_other_places_teams_or_days_is_other_stories(case, sizes, tmp_path):
    assert [story["articles"] for story in stories_of(case, tmp_path)] == sizes


def test_an_aggregators_articles_are_credited_to_their_outlets(tmp_path):
    stories_of("google-news-outlets", tmp_path)
    sources = [article["source"] for article in published(tmp_path, "articles")]
    assert sources == ["Harbour Gazette", "Northern Courier", "Island Tribune"]


def test_a_story_follows_its_articles_new_headline(tmp_path):
    [story] = stories_of("updated-headline", tmp_path)
    assert (story["articles"], story["headline"][:13]) == (2, "Fourteen dead")
