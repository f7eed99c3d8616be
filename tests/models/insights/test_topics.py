import numpy as np
import pytest

from benchmarks import insights as measured
from newsvec.models.arrays import unit_rows
from newsvec.models.features.terms import Features
from newsvec.models.insights.labels import Vocabulary, labels_of
from newsvec.models.insights.layout import lay_out
from newsvec.models.insights.names import place_label, theme_label, theme_name
from newsvec.models.insights.topics import TopicModel, with_sagas
from tests.support.insights import reports
from tests.support.news import article


@pytest.mark.slow
def test_planted_topics_are_recovered():
    found, planted, information = measured.topic_recovery(seed=11, size=200)
    assert found == planted == 12
    assert information > 0.75


def planted(groups, width=64, noise=0.1):
    vectors = np.eye(width)[groups] + np.random.default_rng(0).normal(
        0, noise, (len(groups), width)
    )
    return unit_rows(vectors.astype(np.float32))


def test_a_subject_is_one_topic_which_keeps_its_number_when_the_sample_moves_on():
    groups = np.arange(700) % 7
    vectors = planted(groups)
    first = TopicModel(vectors[:500])
    topics = first.assign(vectors)[0]
    assert len(set(zip(groups, topics, strict=True))) == len(set(topics) - {0}) == 7
    resumed, afresh = (TopicModel(vectors[:199:-1], start) for start in (first.centres, None))
    assert (resumed.assign(vectors)[0] == topics).mean() > 0.8
    assert (afresh.assign(vectors)[0] == topics).mean() < 0.5


def test_a_story_that_fits_no_topic_by_itself_follows_its_saga():
    model = TopicModel(planted(np.arange(300) % 3))
    stories, sizes = planted([0, 9, 9], noise=0), np.array([4.0, 1, 1])
    [lead, follower, alone], _ = model.assign(with_sagas(stories, ["a", "a", "b"], sizes))
    assert (follower, alone) == (lead, 0) != (0, 0)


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


def marks(own, others=()):
    """The terms that mark `own`, each of which reports another event."""
    terms = Features([*own, *others]).terms
    english = np.array([each.language in ("", "eng") for each in (*own, *others)])
    vocabulary = Vocabulary(terms, np.eye(len(terms), 256, dtype=np.float32), english)
    return [mark.text for mark in vocabulary.marks(np.arange(len(terms)) < len(own), 10)]


def headlines(*titles, **fields):
    return [article(title, f"s{n}.example", **fields) for n, title in enumerate(titles)]


def test_terms_are_whole_names_and_telling_words_as_a_sentence_would_write_them():
    found = marks(
        headlines(
            "Elections Are Near In Sri Lanka",
            "Sri Lanka goes to its elections",
            "Why elections matter to all of Sri Lanka",
            "The talk goes on about elections",
        )
    )
    assert set(found[:2]) == {"Sri Lanka", "elections"}
    assert not {"Sri", "Lanka", "to"} & set(found)


def test_a_term_is_written_in_english_if_any_headline_has_it_so():
    french = ("La police arrête un homme", "Une femme appelle la police")
    storms = headlines("Tempête sur la côte ouest", "La tempête ferme les écoles", language="fra")
    found = marks([*storms, article("A storm hits the town")], headlines(*french, language="fra"))
    assert found[0] == "storm"


def test_one_sites_boilerplate_marks_nothing():
    own = [article(f"Item {n}", persons=("Staff Writer",)) for n in range(9)]
    assert marks(own, reports(40)) == []


def test_no_two_labels_are_the_same():
    terms = [
        ["record", "billion", "sales", "cars"],
        ["billion", "record", "sales", "films"],
        ["iPhone"],
    ]
    assert list(labels_of(terms)) == [
        "Record, billion, sales",
        "Billion, record, sales, films",
        "iPhone",
    ]


def test_the_map_keeps_groups_apart_and_stays_put_when_points_come_and_go():
    rng = np.random.default_rng(0)
    groups = np.arange(180) % 6
    vectors = np.eye(16)[groups] + rng.normal(0, 0.1, (180, 16))
    before = lay_out(vectors[:150], np.full((150, 2), np.nan))
    after = lay_out(vectors[30:], np.vstack([before[30:], np.full((30, 2), np.nan)]))
    moved = np.linalg.norm(after[:120] - before[30:], axis=1)
    assert np.median(moved) < 0.04 * np.ptp(before, axis=0).max()
    distances = np.linalg.norm(after[:, None] - after, axis=2)
    assert (groups[30:][np.argsort(distances)[:, 1:6]] == groups[30:, None]).all()
