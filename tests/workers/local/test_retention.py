"""What a data folder keeps, and for how long."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner
from msgspec.structs import replace

import newsvec
from newsvec.cli import main
from newsvec.errors import FellBehindError, InputError
from newsvec.streams.inputs.generated import World, serve, write_feed
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.state import stored_settings
from newsvec.workers.stages import utc_now
from tests.support.news import START, everything, numbered, publish, published

DAY = timedelta(days=1)
TWO_SLOTS = 2 / 96
FORMAT_1 = Path(__file__).parents[2] / "fixtures/format-1/newsvec.db.zst"


def later(days):
    return {"clock": lambda: utc_now() + days * DAY}


def titles(path):
    kept = [record["title"] for record in published(path, "articles")]
    assert [record["title"] for record in published(path, "matches")] == kept
    assert len(published(path, "vectors")) == len(kept)
    return kept


def english(*numbers):
    return [f"english {number}" for number in numbers]


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_what_was_replayed_is_kept_however_much_time_and_news_goes_by(tmp_path):
    slots = numbered(*range(17), step=DAY)
    publish(tmp_path, slots[:1])
    publish(tmp_path, slots, runtime=later(400))
    assert titles(tmp_path) == english(*range(17))
    assert "17 replayed articles, until --retention-days" in command("status", "--data", tmp_path)


def test_replayed_records_leave_under_a_given_retention_but_never_by_their_own_replay(tmp_path):
    slots = numbered(*range(6), step=DAY)
    publish(tmp_path, slots[:5], retention_days=2)
    assert titles(tmp_path) == english(*range(5))
    publish(tmp_path, slots[5:], runtime=later(3))
    assert titles(tmp_path) == english(3, 4, 5)
    publish(tmp_path, numbered(500, step=DAY), runtime=later(500))  # one date counts for a day
    assert titles(tmp_path) == english(4, 5, 500)


def test_a_feeds_records_leave_only_as_newer_slots_of_that_feed_arrive(tmp_path):
    def follow(slots, **options):
        publish(tmp_path, slots, live=True, **options)
        return titles(tmp_path)

    first = follow(numbered(0, origin="translation") + numbered(0, 1, 2), retention_days=TWO_SLOTS)
    assert first == ["translation 0", *english(0, 1, 2)]
    assert follow(numbered(0, 1, 2), runtime=later(400)) == first  # a wrong clock
    missing = [replace(each, articles=[], missing=True) for each in numbered(3, 4, 5, 6)]
    assert follow(missing) == first
    assert follow(numbered(9000)) == ["translation 0", *english(1, 2, 9000)]  # a long pause
    kept = json.loads(command("status", "--json", "--data", tmp_path))["kept"]
    assert kept["articles"] == {"english": 3, "translation": 1}


def test_by_default_a_feed_is_kept_for_fourteen_days_behind_what_was_replayed(tmp_path):
    publish(tmp_path, numbered(0, origin="files"))
    publish(tmp_path, numbered(0, 1), live=True)
    reader = {"data": tmp_path, "follow": False, "group": "slow"}
    stream = newsvec.subscribe("articles", **reader)
    next(stream)
    stream.close()
    quiet = [replace(each, articles=[]) for each in numbered(*range(2, 14 * 96 + 2))]
    publish(tmp_path, quiet, live=True)
    assert titles(tmp_path) == ["files 0", "english 1"]
    with pytest.raises(FellBehindError):
        list(newsvec.subscribe("articles", **reader))
    stream = newsvec.subscribe("articles", **reader | {"group": "new"})
    next(stream)
    stream.close()
    assert len(list(newsvec.subscribe("articles", **reader | {"group": "new"}))) == 2


@pytest.mark.slow
def test_a_backfill_longer_than_the_retention_is_kept_whole_until_newer_slots_come(tmp_path):
    def run(first, count):
        write_feed(World(1, 5), tmp_path / "feed", START + first * SLOT_LENGTH, count, light=True)
        options = ("--since", START, "--retention-days", TWO_SLOTS, "--data", tmp_path)
        command("run", "--feed", url, "--until-idle", *options)
        return len(published(tmp_path, "slots"))

    with serve(tmp_path / "feed") as url:
        assert [run(0, 6), run(6, 2), run(8, 1)] == [6, 8, 3]


def test_settings_are_stored_with_the_folder_until_others_are_given(tmp_path):
    def replay(*options):
        command("replay", file, "--data", tmp_path, *options)
        with read_folder(tmp_path) as folder:
            return stored_settings(folder.store), state.read_progress(folder.store)

    file = tmp_path / "own.jsonl"
    file.write_text('{"url": "https://own.example/1", "time": "2026-03-02T10:00:00Z"}')
    given = {"retention_days": 365, "period": "week", "window_hours": 200, "max_matches": 3}
    replay(*(f"--{name.replace('_', '-')}={value}" for name, value in given.items()))
    file.write_text('{"url": "https://own.example/2", "time": "2026-03-02T11:00:00Z"}')
    settings, progress = replay()
    assert settings.given() == given
    assert (progress.batch, progress.window_hours, progress.max_matches) == (2, 200, 3)
    with pytest.raises(InputError):
        publish(tmp_path, [], period="month", retention_days=1)
    assert replay()[0].given() == given
    assert replay("--retention-days", 14)[0].retention_days == 14  # given, though the default


@pytest.mark.parametrize("live", [False, True], ids=["replayed", "followed"])
def test_a_folder_of_format_1_keeps_its_records_and_ages_them_from_now(tmp_path, live):
    (tmp_path / "newsvec.db").write_bytes(zstandard.decompress(FORMAT_1.read_bytes()))
    if not live:
        with write_folder(tmp_path) as folder:
            folder.store.commit({state.LEDGER: None})
    before = everything(tmp_path)
    publish(tmp_path, [], runtime=later(400))
    assert everything(tmp_path) == before
    kept = json.loads(command("status", "--json", "--data", tmp_path))["kept"]["articles"]
    assert kept == {"english" if live else "files": len(before["articles"])}
    options = {"live": True, "retention_days": TWO_SLOTS, "runtime": later(400)}
    publish(tmp_path, numbered(100, 101), **options)
    assert len(titles(tmp_path)) == len(before["articles"]) + 2
    publish(tmp_path, numbered(102), **options)
    assert titles(tmp_path) == english(100, 101, 102)
