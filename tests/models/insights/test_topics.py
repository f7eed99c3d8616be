import numpy as np
import pytest

from benchmarks import insights as measured
from newsvec.models.insights.layout import lay_out, regions
from newsvec.models.insights.names import place_label, theme_label, theme_name
from newsvec.models.insights.topics import TopicModel
from newsvec.models.insights.vocabulary import Vocabulary, bag_of
from tests.support.insights import reports
from tests.support.news import article, generated_slots


@pytest.mark.slow
def test_planted_topics_are_recovered():
    found, planted, information = measured.topic_recovery(seed=11, size=200)
    assert found == planted == 12
    assert information > 0.75


@pytest.mark.slow
def test_most_articles_keep_their_topics_number_when_the_sample_moves_on():
    news = [each for slot in generated_slots(10, size=150) for each in slot.articles]
    old, new = news[:1200], news[200:][::-1]
    first = TopicModel(old, Vocabulary(old))

    def numbers(model):
        return np.array([*model.numbers, 0])[model.assign(news[200:1200]).topics]

    resumed, afresh = (TopicModel(new, Vocabulary(new), start) for start in (first.factors, None))
    assert (numbers(first) == numbers(resumed)).mean() > 0.6
    assert (numbers(first) == numbers(afresh)).mean() < 0.3


@pytest.mark.parametrize(
    ("theme", "name"),
    [
        ("WB_137_WATER", "water"),
        ("TAX_FNCACT_POLICE", "police"),
        ("ECON_STOCKMARKET", "stock market"),
        ("TAXATION", "taxation"),
        ("TAX_FNCACT", ""),
        ("CRISISLEX_CRISISLEXREC", ""),
    ],
)
def test_themes_read_as_words(theme, name):
    assert theme_name(theme) == name


def test_every_theme_and_place_has_a_label():
    themes = "ARMEDCONFLICT", "WB_137_WATER", "TAX_FNCACT", "MEDIA_MSM"
    assert list(map(theme_label, themes)) == ["Armed conflict", "Water", "Tax fncact", "Msm"]
    places = "Kano, Kano, Nigeria", "Nigeria", "Singapore, Singapore", ""
    assert list(map(place_label, places)) == ["Kano, Nigeria", "Nigeria", "Singapore", ""]


def test_the_words_of_other_languages_make_no_topic():
    french = article("Le musée rouvre", language="fra", persons=("Ines Dray",))
    assert list(bag_of(french)) == ["ines dray"]


def test_labels_prefer_whole_names_and_words_that_say_something():
    sample = reports(
        4, title="Sri Lanka goes to elections, election near", locations=("Sri Lanka",)
    )
    vocabulary = Vocabulary(sample)
    weights = np.array([0 if term == "report" else 1.0 for term in vocabulary.terms])
    assert {term[:8] for term in vocabulary.label(weights, 2)} == {"Sri Lank", "election"}


def test_one_sites_boilerplate_is_no_term():
    sample = reports(40) + [article(f"Item {n}", persons=("Staff Writer",)) for n in range(9)]
    assert "staff writer" not in Vocabulary(sample).terms


def test_the_map_keeps_groups_apart_and_stays_put_when_points_come_and_go():
    rng = np.random.default_rng(0)
    groups = np.arange(180) % 6
    vectors = np.eye(16)[groups] + rng.normal(0, 0.1, (180, 16))
    before = lay_out(vectors[:150], np.full((150, 2), np.nan))
    after = lay_out(vectors[30:], np.vstack([before[30:], np.full((30, 2), np.nan)]))
    moved = np.linalg.norm(after[:120] - before[30:], axis=1)
    assert np.median(moved) < 0.04 * np.ptp(before, axis=0).max()
    found = regions(after)
    assert len(set(zip(groups[30:], found, strict=True))) == len(set(found)) == 6
