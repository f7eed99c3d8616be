import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from newsvec.errors import InputError
from newsvec.models.matching import window
from newsvec.query.replica import Replica
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.subscriber import subscribe
from tests.support.news import article, generated_slots, publish, slot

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
def replica(data):
    return Replica(read_folder(data).store)


def test_it_embeds_as_the_pipeline_did(replica, data):
    *_, last = subscribe("vectors", data=data, follow=False)
    assert np.array_equal(replica.embed([FERRY])[0], last.array)
    assert replica.model.name == last.model


def test_it_matches_and_searches_a_callers_own_words(replica, data):
    assert [match.id for match in replica.match(RETOLD)] == [FERRY.id]
    best = replica.search("marigold aground")[0]
    *_, last = subscribe("matches", data=data, follow=False)
    assert (best.id, best.url, best.story) == (FERRY.id, FERRY.url, last.story)


def test_similar_articles_include_an_articles_best_match_but_not_itself(replica, data):
    record = next(r for r in subscribe("matches", data=data, follow=False) if r.matches)
    ids = [hit.id for hit in replica.similar(record.id)]
    assert record.matches[0].id in ids
    assert record.id not in ids
    assert replica.similar("0" * 16) == []


@pytest.mark.parametrize("window_hours", [72, 0.25])
def test_refresh_catches_up_even_after_the_window_moved_on(tmp_path, monkeypatch, window_hours):
    monkeypatch.setattr(window, "BLOCK_ROWS", 50)
    publish(tmp_path, SLOTS[:1], window_hours=window_hours)
    replica = Replica(read_folder(tmp_path).store)
    assert replica.match(RETOLD) == []
    publish(tmp_path, [*SLOTS, slot(FERRY)], window_hours=window_hours)
    replica.refresh()
    assert [match.id for match in replica.match(RETOLD)] == [FERRY.id]


def test_each_periods_entities_open_as_gensim_keyed_vectors(replica):
    finished, current = replica.keyed_vectors("2026-03-02"), replica.keyed_vectors()
    assert 100 < len(finished) < len(current)
    name = finished.index_to_key[0]
    assert not np.array_equal(finished[name], current[name])
    assert len(finished.most_similar(name)) == 10
    with pytest.raises(InputError, match="2026-03-02, 2026-03-03"):
        replica.keyed_vectors("1999-01-01")


def test_a_search_before_the_first_slot_does_not_spoil_later_matches(tmp_path):
    publish(tmp_path, [])
    replica = Replica(read_folder(tmp_path).store)
    assert replica.search("ferry") == []
    publish(tmp_path, [slot(FERRY)])
    replica.refresh()
    assert [match.id for match in replica.match(RETOLD)] == [FERRY.id]


ROWS = [
    {"title": "Floods close the harbour", "persons": ["Ada Obi", "Li Wei"], "events": [7]},
    {"title": "Port shut after a night of storms", "time": "2026-03-02T22:00:00Z", "tone": -3},
]


def test_a_table_gives_one_vector_a_row_whatever_its_gaps_and_types(replica, tmp_path):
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
        assert np.array_equal(replica.embed(given), replica.embed(ROWS))
    assert np.array_equal(replica.embed(table["title"]), replica.embed(list(table["title"])))
    assert np.array_equal(replica.embed(table.iloc[0]), replica.embed(ROWS[:1]))
    assert replica.embed(table[:0]).shape == (0, replica.embed(ROWS).shape[1])


@pytest.mark.parametrize("one", ["Floods", ROWS[0], FERRY], ids=["headline", "mapping", "article"])
def test_one_article_alone_gives_one_row(replica, one):
    assert np.array_equal(replica.embed(one), replica.embed([one]))


@pytest.mark.parametrize(
    ("bad", "why"),
    [(np.nan, "empty"), (None, "empty"), (pd.NA, "empty"), (7, "not int"), ({"time": 1}, "time")],
)
def test_a_row_that_cannot_be_embedded_is_named(replica, bad, why):
    with pytest.raises(InputError, match=f"Row 1: .*{why}"):
        replica.embed(["Floods", bad])
