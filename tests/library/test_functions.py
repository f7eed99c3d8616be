import doctest
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import newsvec
from benchmarks.library import days_of, largest_stories, pair_figure, story_figure, titles
from benchmarks.sets import read_set
from newsvec.errors import InputError
from newsvec.library import estimators, functions, progress, stages, stream
from newsvec.models.model import DIM
from tests.support.matching import texts

HEADLINES = [
    "Fed raises interest rates by a quarter point",
    "Floods close the harbour at Valencia",
    "Messi scores twice as Inter Miami win",
    "Valencia port shut after heavy flooding",
    "Federal Reserve raises rates again",
    "Powódź zamyka port w Valencii",
]
STORIES = [1, 0, 2, 0, 1, 0]

CONTAINERS = {
    "tuple": tuple,
    "generator": lambda titles: (title for title in titles),
    "mappings": lambda titles: [{"Headline": title, "other": 1} for title in titles],
    "array": lambda titles: np.array(titles, object),
    "array of one column": lambda titles: np.array(titles, object)[:, None],
    "pandas column": lambda titles: pd.Series(titles, index=range(len(titles), 0, -1)),
    "pandas categories": lambda titles: pd.Series(titles, dtype="category"),
    "pandas frame": lambda titles: pd.DataFrame({"n": 1, "title": titles, "date": pd.NaT}),
    "pandas frame of one column": lambda titles: pd.DataFrame({"what": titles}),
    "Polars column": lambda titles: pl.Series(titles),
    "Polars frame": lambda titles: pl.DataFrame({"n": 1, "title": titles}),
    "Polars frame of one column": lambda titles: pl.DataFrame({"what": titles}),
    "Arrow column": lambda titles: pa.chunked_array([titles]),
    "Arrow table of one column": lambda titles: pa.table({"what": titles}),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_answers_in_input_order(container):
    rows = [None, *HEADLINES]
    assert newsvec.cluster(container(rows)).tolist() == [-1, *STORIES]
    assert np.array_equal(newsvec.embed(container(rows)), newsvec.embed(rows))


@pytest.mark.parametrize("gap", ["", "  ", None, np.nan, pd.NA, pd.NaT, {}, {"title": None}])
def test_an_empty_row_has_no_story_and_a_vector_of_zeros(gap):
    rows = [gap, HEADLINES[0], gap]
    assert newsvec.cluster(rows).tolist() == [-1, 0, -1]
    lengths = np.linalg.norm(newsvec.embed(rows, learn=True), axis=1)
    assert lengths == pytest.approx([0, 1, 0], abs=1e-3)


@pytest.mark.parametrize("rows", [[], pd.Series([]), pd.DataFrame(), pl.DataFrame(), [None]])
def test_an_input_without_articles_gives_answers_of_its_length(rows):
    labels, vectors = newsvec.cluster(rows), newsvec.embed(rows, learn=True)
    assert (labels.shape, labels.dtype) == ((len(rows),), np.int64)
    assert (vectors.shape, vectors.dtype) == ((len(rows), DIM), np.float32)


def test_equal_rows_share_a_story_and_a_vector_and_teach_nothing_twice():
    rows = ["Weather", *HEADLINES, "Weather", *[HEADLINES[2]] * 50]
    assert newsvec.cluster(rows).tolist() == [2, 3, 1, 0, 1, 3, 1, 2, *[0] * 50]
    vectors = newsvec.embed(rows, learn=True)
    assert np.array_equal(vectors[:7], newsvec.embed(rows[:7], learn=True))
    assert np.array_equal(vectors[7:9], vectors[[0, 3]])


def test_rows_that_share_only_a_url_stay_apart():
    rows = [{"title": title, "url": "https://one.example/"} for title in HEADLINES[:3]]
    assert newsvec.cluster(rows).tolist() == [0, 1, 2]


def test_a_vector_depends_on_the_other_articles_only_when_it_learns_from_them():
    rows = [*HEADLINES, "Weather"]
    together = newsvec.embed(rows)
    assert np.array_equal(together, np.vstack([newsvec.embed(row) for row in rows]))
    cosines = np.sum(together * newsvec.embed(rows, learn=True), axis=1)
    assert 0.8 < cosines.min() < 0.999


def test_times_keep_two_events_of_one_wording_apart_in_any_order():
    title = "Fed raises interest rates by a quarter point"
    times = ["2023-05-03T18:00Z", "2023-03-22T18:00Z", "2023-05-04T20:00Z", "2023-03-22T19:00Z"]
    frame = pd.DataFrame({"title": title, "time": pd.to_datetime(times)})
    assert newsvec.cluster(frame).tolist() == [0, 1, 0, 1]
    frame.loc[4] = ["Fed raises interest rates again", pd.NaT]
    assert newsvec.cluster(frame).tolist() == [1, 0, 1, 0, 0]


def test_a_story_spans_batches(monkeypatch):
    monkeypatch.setattr(stages, "BATCH_ARTICLES", 2)
    assert newsvec.cluster(HEADLINES).tolist() == STORIES
    rows = [None, None, *HEADLINES, None]
    assert np.array_equal(newsvec.embed(rows)[2:-1], [newsvec.embed(h)[0] for h in HEADLINES])


def test_what_cannot_be_read_is_refused_with_its_row_and_cause():
    with pytest.raises(InputError, match=r"Row 0.*needs a title.*has: publish_date, headline_text"):
        newsvec.cluster(pd.DataFrame({"publish_date": [20030219], "headline_text": ["Dam bursts"]}))
    with pytest.raises(InputError, match=r"Row 1.*not int"):
        newsvec.embed(["Dam bursts", 7])
    rows = [{"title": "Dam bursts", "date": "03/04/2024"}]
    with pytest.raises(InputError, match=r"Row 0.*its day or its month first"):
        newsvec.cluster(rows)
    assert np.array_equal(newsvec.embed(rows), newsvec.embed("Dam bursts"))


@given(st.lists(texts() | st.none(), max_size=6))
def test_any_text_gets_a_vector_and_a_story(rows):
    labels, lengths = newsvec.cluster(rows), np.linalg.norm(newsvec.embed(rows), axis=1)
    assert lengths == pytest.approx(1.0 * (labels >= 0), abs=1e-3)
    sizes = np.bincount(labels[labels >= 0])
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()


def test_only_long_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 3600)
    newsvec.cluster(HEADLINES)
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    newsvec.cluster(HEADLINES, progress=False)
    assert capsys.readouterr() == ("", "")
    newsvec.cluster(HEADLINES)
    assert "Matching" in capsys.readouterr().err


@pytest.mark.parametrize("module", [functions, stream, estimators], ids=lambda m: m.__name__)
def test_the_docstrings_examples_hold(module):
    failed, tried = doctest.testmod(module, globs={"newsvec": newsvec})
    assert (failed, tried > 0) == (0, True)


@pytest.mark.slow
def test_a_call_loads_no_server_or_table_library_and_writes_no_file(tmp_path):
    code = "import newsvec, sys; newsvec.cluster(['Dam bursts']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"sklearn", "pandas", "pyarrow", "faust", "kafka", "fastapi", "httpx"} & set(loaded)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_bare_titles_of_a_real_day_and_of_selections_from_it(real_data):
    data = read_set(real_data, "uci-2014-may")
    day = days_of(data)[-1]
    for articles in (day, largest_stories(data, day, 15, 20)):
        assert story_figure(data, articles, newsvec.cluster(titles(articles))) >= 0.82
    plain, learned = (newsvec.embed(titles(day), learn=learn) for learn in (False, True))
    assert pair_figure(data, day, learned) >= pair_figure(data, day, plain) + 0.04
