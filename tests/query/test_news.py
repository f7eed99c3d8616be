import doctest
from contextlib import closing
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from msgspec.structs import replace

import newsvec
from newsvec.errors import InputError, NotFoundError
from newsvec.models.matching import window
from newsvec.query import history
from newsvec.query.news import News
from newsvec.streams import subscriber
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.subscriber import subscribe
from tests.support.news import START, article, generated_slots, publish, slot

SLOTS = generated_slots(10)
FERRY = article(
    "Harbour ferry Marigold runs aground off Velmouth with 212 aboard", time=SLOTS[-1].time
)
RETOLD = article("212 rescued after ferry Marigold runs aground near Velmouth", "two.example")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data")
    publish(path, [*SLOTS, slot(FERRY)])
    return path


@pytest.fixture(scope="module")
def news(data):
    return News(read_folder(data).store)


def test_it_embeds_as_the_pipeline_did(news, data):
    *_, last = subscribe("vectors", data=data, follow=False)
    assert np.array_equal(news.embed([FERRY])[0], last.array)
    assert news.model.name == last.model


def test_it_matches_and_searches_a_callers_own_words(news, data):
    assert [match.id for match in news.match(RETOLD)] == [FERRY.id]
    best = news.search("marigold aground")[0]
    *_, last = subscribe("matches", data=data, follow=False)
    assert (best.id, best.url, best.story) == (FERRY.id, FERRY.url, last.story)


def test_similar_articles_include_an_articles_best_match_but_not_itself(news, data):
    record = next(r for r in subscribe("matches", data=data, follow=False) if r.matches)
    ids = [hit.id for hit in news.similar(record.id)]
    assert record.matches[0].id in ids
    assert record.id not in ids
    assert news.similar("0" * 16) == []


@pytest.mark.parametrize("window_hours", [72, 0.25])
def test_refresh_catches_up_even_after_the_window_moved_on(tmp_path, monkeypatch, window_hours):
    monkeypatch.setattr(window, "BLOCK_ROWS", 50)
    publish(tmp_path, SLOTS[:1], window_hours=window_hours)
    news = News(read_folder(tmp_path).store)
    assert news.match(RETOLD) == []
    publish(tmp_path, [*SLOTS, slot(FERRY)], window_hours=window_hours)
    news.refresh()
    assert [match.id for match in news.match(RETOLD)] == [FERRY.id]


def test_each_periods_entities_open_as_gensim_keyed_vectors(news):
    finished, current = news.keyed_vectors("2026-03-02"), news.keyed_vectors()
    assert 100 < len(finished) < len(current)
    name = finished.index_to_key[0]
    assert not np.array_equal(finished[name], current[name])
    assert len(finished.most_similar(name)) == 10
    with pytest.raises(InputError, match="2026-03-02, 2026-03-03"):
        news.keyed_vectors("1999-01-01")


def test_a_search_before_the_first_slot_does_not_spoil_later_matches(tmp_path):
    publish(tmp_path, [])
    news = News(read_folder(tmp_path).store)
    assert news.search("ferry") == []
    publish(tmp_path, [slot(FERRY)])
    news.refresh()
    assert [match.id for match in news.match(RETOLD)] == [FERRY.id]


ROWS = [
    {"title": "Floods close the harbour", "persons": ["Ada Obi", "Li Wei"], "events": [7]},
    {"title": "Port shut after a night of storms", "time": "2026-03-02T22:00:00Z", "tone": -3},
]


def test_a_table_gives_one_vector_a_row_whatever_its_gaps_and_types(news, tmp_path):
    table = pd.DataFrame(ROWS, index=[9, 4]).assign(vector=[np.ones(3)] * 2)
    table["time"] = pd.to_datetime(table["time"])
    table.to_parquet(tmp_path / "rows.parquet")
    for given in (
        table,
        table.convert_dtypes(),
        table.to_dict("records"),
        table.itertuples(),
        (row for _, row in table.iterrows()),
        pd.read_parquet(tmp_path / "rows.parquet"),
        pa.Table.from_pandas(table),
    ):
        assert np.array_equal(news.embed(given), news.embed(ROWS))
    assert np.array_equal(news.embed(table["title"]), news.embed(list(table["title"])))
    assert np.array_equal(news.embed(table.iloc[0]), news.embed(ROWS[:1]))
    assert news.embed(table[:0]).shape == (0, news.embed(ROWS).shape[1])


@pytest.mark.parametrize("one", ["Floods", ROWS[0], FERRY], ids=["headline", "mapping", "article"])
def test_one_article_alone_gives_one_row(news, one):
    assert np.array_equal(news.embed(one), news.embed([one]))


@pytest.mark.parametrize(
    ("bad", "why"),
    [(np.nan, "empty"), (None, "empty"), (pd.NA, "empty"), (7, "not int"), ({"time": 1}, "time")],
)
def test_a_row_that_cannot_be_embedded_is_named(news, bad, why):
    with pytest.raises(InputError, match=f"Row 1: .*{why}"):
        news.embed(["Floods", bad])


def test_live_news_is_found_after_a_long_backfill_of_old_news(tmp_path, monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 1)
    monkeypatch.setattr(history, "_BATCHES_A_READ", 2)
    live = article("Floods close Marrowby harbour")
    old = [article(f"Pellam votes {n}", time=START - timedelta(days=90 - 5 * n)) for n in range(6)]
    publish(tmp_path, map(slot, [live, *old]))
    with read_folder(tmp_path) as folder:
        [group] = News(folder).search_stories("Marrowby floods")
    assert [found.title for found in group.articles] == [live.title]


def test_a_search_gives_the_same_with_and_without_the_catalog(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_BATCHES_A_READ", 1)
    first = replace(FERRY, language="eng")
    copy = article(first.title, "three.example", first.time)
    update = replace(first, title="Ferry Marigold is refloated", time=first.time + SLOT_LENGTH)
    publish(tmp_path, [SLOTS[-2], slot(first, copy), slot(update)])
    with read_folder(tmp_path) as folder, closing(News(folder)) as news:
        queries = "Marigold ferry", copy.url + "?utm_source=feed"
        scanned = list(map(news.search_stories, queries))
        assert not (tmp_path / "catalog").exists()
        assert news.stories().stories
        assert list(map(news.search_stories, queries)) == scanned
    found = {each.id: each for each in scanned[0][0].articles}
    latest = found[first.id]
    assert (latest.title, latest.time, latest.updated) == (update.title, first.time, update.time)
    assert (latest.language, found[copy.id].reprint) == ("eng", True)


def test_the_catalog_stays_as_it_was_until_a_refresh(tmp_path):
    publish(tmp_path, [slot(RETOLD)])
    with closing(newsvec.load(data=tmp_path)) as news:
        assert news.article(RETOLD.id).title == RETOLD.title
        publish(tmp_path, [slot(FERRY)])
        with pytest.raises(NotFoundError):
            news.article(FERRY.id)
        news.refresh()
        assert [match.article.title for match in news.matches(FERRY.id)] == [RETOLD.title]
        with pytest.raises(InputError, match="no filter 'sorce'"):
            news.filters(sorce=["one.example"])


def test_a_query_of_the_topics_is_refused_with_only_a_store(news):
    with pytest.raises(InputError, match="Give data="):
        news.stories()


@pytest.mark.parametrize("module", [newsvec.query.news, subscriber], ids=lambda m: m.__name__)
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    flood = article("Floods close the harbour at Marrowby", "one.example")
    vote = article("Pellam elects Orla Venn as its mayor", "two.example", persons=("Orla Venn",))
    flood = replace(flood, url="https://one.example/floods")
    publish(tmp_path / "newsvec-data", [slot(flood, vote)])
    monkeypatch.chdir(tmp_path)
    with closing(newsvec.load(data="newsvec-data")) as news:
        failed, tried = doctest.testmod(module, globs={"newsvec": newsvec, "news": news})
    assert tried
    assert not failed
