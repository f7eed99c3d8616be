import base64
import shutil
from datetime import timedelta
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest

from newsvec.errors import InputError, StorageError
from newsvec.models.matching import window
from newsvec.query.status import read_status
from newsvec.streams.slot import slot_of
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.parquet import ParquetParts
from newsvec.workers.stages import utc_now
from tests.support.news import (
    START,
    article,
    everything,
    generated_slots,
    publish,
    published,
    slot,
)

SLOTS = generated_slots(12)
HEADLINE = "Harbour ferry Marigold runs aground off Velmouth with 212 aboard"
RETOLD = "212 rescued after ferry Marigold runs aground near Velmouth"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken")
    publish(path, SLOTS)
    return everything(path)


def matches_by_id(path):
    return {r["id"]: {m["id"]: m for m in r["matches"]} for r in published(path, "matches")}


def test_every_article_gets_one_unit_vector_and_one_matches_record(unbroken):
    ids = [each.id for slot in SLOTS for each in slot.articles]
    for topic in ("articles", "vectors", "matches"):
        assert [record["id"] for record in unbroken[topic]] == ids
    for record in unbroken["vectors"]:
        vector = np.frombuffer(base64.b64decode(record["vector"]), record["dtype"]).astype(float)
        assert (len(vector), np.linalg.norm(vector)) == (record["dim"], pytest.approx(1, abs=1e-3))


def test_matches_are_best_first_and_point_to_the_same_or_an_earlier_slot(unbroken):
    times = {record["id"]: record["time"] for record in unbroken["matches"]}
    stories = {record["id"] for record in unbroken["stories"]}
    assert sum(len(record["matches"]) for record in unbroken["matches"]) > 100
    for record in unbroken["matches"]:
        scores = [match["score"] for match in record["matches"]]
        assert scores == sorted(scores, reverse=True)
        assert all(times[m["id"]] <= record["time"] for m in record["matches"])
        assert record["id"] not in [m["id"] for m in record["matches"]]
        assert record["story"] in stories


def test_slot_records_count_what_was_published_and_say_where_it_ends(unbroken):
    for topic in unbroken["slots"][0]["counts"]:
        counts = [record["counts"][topic] for record in unbroken["slots"]]
        ends = [record["offsets"].get(topic) for record in unbroken["slots"]]
        totals = zip(counts, accumulate(counts), strict=True)
        assert ends == [{"0": total} if count else None for count, total in totals]
        assert sum(counts) == len(unbroken[topic])


def test_the_first_slots_do_not_depend_on_later_ones(unbroken, tmp_path):
    publish(tmp_path, SLOTS[:5])
    for topic, records in everything(tmp_path).items():
        assert records == unbroken[topic][: len(records)]


def test_restarts_and_repeated_input_change_nothing(unbroken, tmp_path):
    for end in (1, 7, 9, 12, 12):
        publish(tmp_path, SLOTS[:end])
    assert everything(tmp_path) == unbroken


def test_restarts_change_nothing_while_the_window_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 100)
    publish(tmp_path / "unbroken", SLOTS, window_hours=0.5)
    for end in (6, 8, 12):
        publish(tmp_path / "restarted", SLOTS[:end], window_hours=0.5)
    assert everything(tmp_path / "restarted") == everything(tmp_path / "unbroken")
    assert len(read_folder(tmp_path / "restarted").store.keys(state.WINDOW)) < 10


def test_a_match_has_its_kind_and_its_evidence(tmp_path):
    first = article(HEADLINE, "one.example", persons=("Ila Renwick",), events=(7, 8))
    retold = article(RETOLD, "two.example", persons=("Ila Renwick",), events=(8, 9))
    copy = article(HEADLINE, "three.example")
    other = article("Orchard growers expect a late plum harvest", "four.example", events=(8,))
    publish(tmp_path, [slot(first, retold, copy, other)])
    matches = matches_by_id(tmp_path)
    assert matches[copy.id][first.id]["kind"] == "reprint"
    match = matches[retold.id][first.id]
    assert (match["kind"], match["evidence"]["events"]) == ("same-event", [8])
    assert "Ila Renwick" in match["evidence"]["names"]
    assert "aground" in match["evidence"]["words"]
    assert not matches[other.id]
    assert [r["story"] for r in published(tmp_path, "matches")] == [first.id] * 3 + [other.id]


def test_a_late_slot_is_matched_on_both_sides_but_not_beyond_the_window(tmp_path):
    hours = {"too early": -73, "before": -72, "after": 5, "late": 0}
    made = {
        name: article(HEADLINE, f"site{hour}.example", START + timedelta(hours=hour))
        for name, hour in hours.items()
    }
    publish(tmp_path, map(slot, made.values()))
    assert set(matches_by_id(tmp_path)[made["late"].id]) == {made["before"].id, made["after"].id}


def test_an_article_dated_far_ahead_does_not_block_later_ones(tmp_path):
    first, stray = article(HEADLINE), article("Stray", time=START + timedelta(days=200))
    second = article(RETOLD, "two.example", START + timedelta(hours=1))
    publish(tmp_path, [slot(first), slot(stray), slot(second)])
    assert set(matches_by_id(tmp_path)[second.id]) == {first.id}


def test_what_was_read_before_bad_input_is_published(tmp_path):
    def slots():
        yield SLOTS[0]
        raise InputError("the second file is cut off")

    with pytest.raises(InputError):
        publish(tmp_path, slots())
    assert len(published(tmp_path, "matches")) == len(SLOTS[0].articles)


def test_a_setting_that_shapes_the_vectors_cannot_change(tmp_path):
    publish(tmp_path, SLOTS[:1])
    with pytest.raises(InputError, match="--period day"):
        publish(tmp_path, SLOTS[:2], period="week")


def test_models_trained_on_different_news_name_different_spaces(unbroken, tmp_path):
    publish(tmp_path, SLOTS[1:2])
    spaces = [r["model"].split("-")[0] for r in unbroken["slots"] + published(tmp_path, "slots")]
    assert len(set(spaces[:-1])) == 1
    assert spaces[-1] != spaces[0]


@pytest.mark.parametrize("prefix", [state.MODEL, state.TRAINING, state.WINDOW, state.SEEN])
def test_damaged_state_stops_the_start_and_leaves_the_topics_readable(tmp_path, prefix):
    publish(tmp_path, SLOTS[:1])
    before = everything(tmp_path)
    with write_folder(tmp_path) as folder:
        key = folder.store.keys(prefix)[-1]
        folder.store.commit({key: folder.store.get(key)[:-1]})
    with pytest.raises(StorageError, match=f"{key}.*damaged"):
        publish(tmp_path, SLOTS[:2])
    assert everything(tmp_path) == before


def test_a_backfill_can_go_straight_to_parquet(unbroken, tmp_path):
    for end in (4, 12):
        publish(tmp_path, SLOTS[:end], runtime={"parts": ParquetParts(tmp_path / "parts")})
    table = pd.read_parquet(tmp_path / "parts")
    assert list(table["id"]) == [record["id"] for record in unbroken["vectors"]]
    assert list(table["story"]) == [record["story"] for record in unbroken["matches"]]
    assert not published(tmp_path, "vectors")
    assert published(tmp_path, "stories") == unbroken["stories"]


def test_parquet_has_each_article_once_after_a_restore_and_loses_none(tmp_path):
    def write(data, slots):
        publish(tmp_path / data, slots, runtime={"parts": ParquetParts(tmp_path / "parts")})

    write("data", SLOTS[:2])
    shutil.copytree(tmp_path / "data", tmp_path / "backup")
    for end in (3, 5):
        write("data", SLOTS[:end])
    write("backup", [SLOTS[6]])  # takes the number of a batch that is already in a file
    for end in (4, 6):
        write("backup", SLOTS[:end])
    expected = [each.id for slot in SLOTS[:7] for each in slot.articles]
    assert sorted(pd.read_parquet(tmp_path / "parts")["id"]) == sorted(expected)


def test_a_url_that_comes_again_after_retention_is_no_match_for_itself(tmp_path):
    same, other = article(HEADLINE), article("Plums", time=START + timedelta(hours=1))
    publish(tmp_path, [slot(same), slot(other), slot(same)], retention_days=0)
    records = published(tmp_path, "matches")
    assert [record["id"] for record in records] == [other.id, same.id]
    assert (records[-1]["matches"], records[-1]["reprint"]) == ([], False)
    assert read_status(read_folder(tmp_path).store).window == 3


def test_a_date_in_the_future_does_not_hide_a_stale_feed(tmp_path):
    tomorrow = slot_of(utc_now() + timedelta(hours=20))
    publish(tmp_path, [SLOTS[0], slot(article("Stray", time=tomorrow))])
    status = read_status(read_folder(tmp_path).store)
    assert (status.last_slot, status.stale) == (START, True)


def test_filling_an_old_gap_leaves_that_periods_saved_vectors_alone(tmp_path):
    publish(tmp_path, generated_slots(6, step=timedelta(days=1)))
    store, key = read_folder(tmp_path).store, state.PERIODS + "2026-03-02"
    saved = store.get(key)
    gap = generated_slots(10, size=5, start=START - timedelta(hours=5))
    publish(tmp_path, gap + generated_slots(1, start=START + timedelta(days=6)))
    assert saved
    assert store.get(key) == saved
