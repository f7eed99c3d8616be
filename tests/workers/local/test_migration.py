"""A change of the pretrained model, in a data folder."""

import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from click.exceptions import Exit
from click.testing import CliRunner
from msgspec.structs import replace

import newsvec
from newsvec.cli import main
from newsvec.cli.writing import local_runtime
from newsvec.models.features.terms import Features
from newsvec.models.matching import window
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import Rows, directions, table_of
from newsvec.models.pretrained import pretrained
from newsvec.settings import FolderSettings, PipelineSettings
from newsvec.streams.records import space_of
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.parquet import ParquetParts
from newsvec.streams.storage.state.matcher import read_segments, segment_firsts
from tests.support.news import (
    NEWSVEC,
    START,
    article,
    everything,
    generated_slots,
    numbered,
    publish,
    published,
    slot,
)
from tests.support.upgrading import another_model, copy_of, unpack_fixture

SLOTS = generated_slots(6)
ARTICLES = [article for each in SLOTS for article in each.articles]


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return lambda: another_model(folder)


@pytest.fixture(scope="module")
def made_by_another(tmp_path_factory, other):
    data = tmp_path_factory.mktemp("made")
    with other():
        publish(data, SLOTS)
    return data


@pytest.fixture
def data(made_by_another, tmp_path):
    return Path(shutil.copytree(made_by_another, tmp_path / "data"))


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stderr


def window_of(data):
    """Return the window's rows as columns, and its stories by id."""
    with read_folder(data) as folder:
        segments = list(read_segments(folder.store, segment_firsts(folder.store)))
    matcher = WindowMatcher(72, 0.5, 25)
    matcher.restore(segments)
    rows = table_of(Rows.concatenate([each.rows for each in segments]))
    return rows, {id: matcher.stories.find(id) for id in rows.stories.tolist()}


def state_of(data, *prefixes):
    with read_folder(data) as folder:
        return {k: folder.store.get(k) for prefix in prefixes for k in folder.store.keys(prefix)}


def test_the_window_is_embedded_as_the_new_model_would_have_and_keeps_its_stories(data, tmp_path):
    (old, old_stories), records = window_of(data), everything(data)
    untouched = state_of(data, "ingest/", "settings/", "retention/")
    publish(data, [])
    publish(tmp_path / "fresh", SLOTS)
    (rows, stories), (fresh, _) = window_of(data), window_of(tmp_path / "fresh")

    for name in ("ids", "links", "slots", "reprint", "stories"):
        assert np.array_equal(getattr(rows, name), getattr(old, name)), name
    for name in ("keys", "weights", "dense", "crowding", "close"):
        assert np.array_equal(getattr(rows, name), getattr(fresh, name)), name
    assert not np.array_equal(rows.dense, old.dense)
    assert {id: each.summary() for id, each in stories.items()} == {
        id: each.summary() for id, each in old_stories.items()
    }
    homes = np.array([stories[id].id for id in rows.stories.tolist()], np.uint64)
    grown = [story for story in stories.values() if story.originals > 1]
    assert grown
    for story in grown:
        mean = (
            directions(rows, np.flatnonzero((homes == story.id) & ~rows.reprint))
            .mean(axis=0)
            .ravel()
        )
        assert np.abs(np.frombuffer(story.centroid, np.int8) - mean).max() <= 0.5
    assert everything(data) == records
    assert state_of(data, "ingest/", "settings/", "retention/") == untouched


def test_a_window_that_has_moved_on_keeps_its_row_numbers(tmp_path, other, monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 50)
    with other():
        publish(tmp_path, SLOTS, window_hours=0.25)
    keys = list(state_of(tmp_path, state.WINDOW))
    assert 1 < len(keys) < len(SLOTS)
    publish(tmp_path, [])
    assert list(state_of(tmp_path, state.WINDOW)) == keys
    publish(tmp_path, [slot(copy_of(ARTICLES[-1]))])
    assert published(tmp_path, "matches")[-1]["reprint"]


def test_articles_whose_records_are_gone_stay_in_their_stories(tmp_path, other):
    with other():
        publish(tmp_path, SLOTS, runtime={"parts": ParquetParts(tmp_path / "parts")})
    assert published(tmp_path, "articles") == []
    old, stories = window_of(tmp_path)
    alone = [
        a for a in ARTICLES if a.title and getattr(stories.get(int(a.id, 16)), "articles", 0) == 1
    ]
    publish(tmp_path, [slot(*map(copy_of, alone), time=SLOTS[-1].time)])
    assert np.array_equal(window_of(tmp_path)[0].stories[: len(old.ids)], old.stories)
    joined = [
        r["story"] == a.id for r, a in zip(published(tmp_path, "matches"), alone, strict=True)
    ]
    assert np.mean(joined) > 0.8
    (tmp_path / "none.jsonl").write_text('{"url": "https://a.example/1", "time": "2026-03-03"}')
    said = command(
        "replay", tmp_path / "none.jsonl", "--data", tmp_path, "--parquet", tmp_path / "parts"
    )
    assert "holds vectors of another space" in said


def test_a_signal_to_stop_undoes_a_migration(data):
    before, stop = state_of(data, ""), Event()
    stop.set()
    with (
        pytest.raises(Exit),
        local_runtime(FolderSettings(data=data), PipelineSettings(), stop=stop),
    ):
        pass
    assert state_of(data, "") == before


def test_bursts_start_from_no_history(data):
    assert state_of(data, state.BURSTS)
    publish(data, [])
    assert not state_of(data, state.COVERAGE, state.BURSTS)


def test_a_reader_is_not_handed_one_models_patches_on_anothers_base(data, other):
    with other():
        early = newsvec.load(data=data)
        name = early.model.name
    publish(data, [slot(copy_of(ARTICLES[0]))])
    early.refresh()
    assert name != early.model.name == published(data, "vectors")[-1]["model"]
    assert np.array_equal(early.embed(ARTICLES), newsvec.load(data=data).embed(ARTICLES))


def test_reembed_gives_each_article_one_new_vector_which_subscribers_get(data):
    old = list(newsvec.subscribe("vectors", data=data, follow=False))
    publish(data, [slot(copy_of(ARTICLES[0]))])
    assert f"Published {len(old)} vectors" in command("reembed", "--data", data)
    assert "Every article" in command("reembed", "--data", data)
    vectors = list(newsvec.subscribe("vectors", data=data, follow=False))
    assert vectors[: len(old)] == old
    new = vectors[len(old) + 1 :]
    assert [record.id for record in new] == [article.id for article in ARTICLES]
    assert all(record.backfill and record.model.startswith(pretrained().digest) for record in new)
    assert np.array_equal([r.array for r in new], newsvec.load(data=data).embed(ARTICLES))


def test_an_updated_article_keeps_both_rows_and_gets_one_new_vector(tmp_path, other):
    first = article("Ferry runs aground")
    update = replace(first, title="All 212 rescued from grounded ferry", time=SLOTS[1].time)
    with other():
        publish(tmp_path, [slot(first), slot(update)])
    command("reembed", "--data", tmp_path)
    publish(tmp_path / "fresh", [slot(first), slot(update)])
    assert np.array_equal(window_of(tmp_path)[0].keys, window_of(tmp_path / "fresh")[0].keys)
    vectors = newsvec.subscribe("vectors", data=tmp_path, follow=False)
    assert [record.revision for record in vectors] == [0, 2, 2]


def test_markup_that_an_earlier_release_stored_is_not_embedded(tmp_path, other):
    plain = article("Café reopens", text="Its owners are back")
    with other():
        publish(
            tmp_path, [slot(replace(plain, title="Caf&eacute; reopens", text=f"<p>{plain.text}"))]
        )
    command("reembed", "--data", tmp_path)
    assert np.array_equal(window_of(tmp_path)[0].keys, Features([plain]).terms.entries.keys)
    *_, new = newsvec.subscribe("vectors", data=tmp_path, follow=False)
    assert np.array_equal([new.array], newsvec.load(data=tmp_path).embed([plain]))


def test_new_vectors_leave_with_their_articles(tmp_path, other):
    with other():
        publish(tmp_path, numbered(0, 1, 2), live=True, retention_days=2 / 96)
    command("reembed", "--data", tmp_path)
    publish(tmp_path, numbered(3, 4), live=True)
    ids = [record["id"] for record in published(tmp_path, "articles")]
    assert len(ids) == 3
    assert [record["id"] for record in published(tmp_path, "vectors")] == ids[:1] + ids


def test_an_export_puts_each_space_in_a_file_of_its_own_and_says_so(tmp_path):
    data, out = unpack_fixture(1, tmp_path / "data"), tmp_path / "out" / "all.parquet"
    out.parent.mkdir()
    old = published(data, "vectors")
    publish(data, SLOTS[:1], retention_days=1e5)
    total = len(published(data, "articles"))
    assert "different vector spaces" in command("export", out, "--data", data)
    beside = out.with_name(f"all.{space_of(old[0]['model'])}.parquet")
    assert set(out.parent.iterdir()) == {out, beside}
    assert list(pd.read_parquet(beside)["id"]) == [record["id"] for record in old]
    assert len(pd.read_parquet(out)) == total - len(old) > 0

    beside.unlink()
    command("reembed", "--data", data)
    assert "spaces" not in command("export", out, "--data", data)
    table = pd.read_parquet(out)
    assert (list(out.parent.iterdir()), len(table), table["id"].nunique()) == ([out], total, total)
    assert set(table["model"].str[:6]) == {pretrained().digest}


def test_only_newer_news_removes_a_periods_vectors(tmp_path):
    slots = numbered(*range(17), step=timedelta(days=1))
    publish(tmp_path, slots[:15], live=True)
    later = {"clock": lambda: START + timedelta(days=9000)}
    publish(tmp_path, slots[15:16], live=True, runtime=later)
    assert len(state_of(tmp_path, state.PERIODS)) == 15
    publish(tmp_path, slots[16:], live=True, retention_days=1 / 96)
    assert len(state_of(tmp_path, state.PERIODS)) == 12


@pytest.mark.slow
def test_a_kill_in_a_migration_or_in_reembed_changes_no_result(tmp_path):
    data, unbroken = (unpack_fixture(1, tmp_path / name) for name in ("data", "unbroken"))
    before = state_of(data, "")
    for step in ("migration", "reembedding"):
        crashing = [sys.executable, "-m", "tests.support.crashing", step, "reembed", "--data", data]
        done = subprocess.run(crashing, cwd=Path(__file__).parents[3], timeout=600)
        assert done.returncode == -signal.SIGKILL
        assert (state_of(data, "") == before) == (step == "migration")
    assert len(published(data, "vectors")) == 40
    for each in (data, unbroken):
        subprocess.run([*NEWSVEC, "reembed", "--data", each], check=True, timeout=600)
    assert everything(data) == everything(unbroken)
    assert state_of(data, state.WINDOW, state.MODEL) == state_of(
        unbroken, state.WINDOW, state.MODEL
    )
