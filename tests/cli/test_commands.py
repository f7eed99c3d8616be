import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from gensim.models import KeyedVectors

from newsvec.cli import main
from newsvec.cli.read import TOPIC_NAMES, in_words
from newsvec.cli.terminal import printable
from newsvec.streams.inputs.generated.feed import write_feed
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.records import TOPICS
from newsvec.streams.storage.folder import mark_generated
from newsvec.streams.subscriber import subscribe
from tests.support.news import START, everything, published


def newsvec(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def json_lines(path, *rows):
    path.write_text(
        "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)
    )
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    files = tmp_path_factory.mktemp("files")
    write_feed(World(5, 50), files, START, 3, light=True)
    row = {"url": "https://own.example/1", "time": START.isoformat(), "title": "A\x1b[2J\x9b title"}
    json_lines(files / "own.jsonl", row, "{broken")
    path = tmp_path_factory.mktemp("data")
    assert newsvec("replay", files, "--data", path).exit_code == 0
    return path


def test_a_bad_row_is_set_aside_and_the_rest_of_its_slot_is_published(tmp_path):
    rows = [{"url": f"https://own.example/{n}", "time": "2026-03-02T10:00:00Z"} for n in (1, 2)]
    file = json_lines(tmp_path / "own.jsonl", rows[0], "{broken", rows[1])
    result = newsvec("replay", file, "--data", tmp_path / "data")
    assert "Published 2 articles in 1 slot." in result.stderr
    assert "1 row rejected: see `newsvec read rejects" in result.stderr
    [reject] = published(tmp_path / "data", "rejects")
    assert (reject["line"], reject["text"]) == (2, "{broken")
    assert reject["file"].endswith("own.jsonl")
    assert "JSON" in reject["reason"]
    assert "Nothing new" in newsvec("replay", file, "--data", tmp_path / "data").stderr


@pytest.mark.parametrize("rows", [[], ["{broken"], [{"url": "https://own.example/1"}]])
def test_a_replay_that_could_read_nothing_fails_with_one_line(tmp_path, rows):
    result = newsvec("replay", json_lines(tmp_path / "own.jsonl", *rows), "--data", tmp_path / "d")
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith("Error: ")


def test_read_prints_each_topic_as_json_lines(data):
    assert tuple(TOPICS) == TOPIC_NAMES
    for topic in TOPICS:
        lines = newsvec("read", topic, env={"NEWSVEC_DATA": str(data)}).stdout_bytes.splitlines()
        assert [json.loads(line)["id"] for line in lines] == [
            record["id"] for record in published(data, topic)
        ]


def test_every_record_can_be_put_in_words_that_cannot_steer_a_terminal(data):
    for topic in TOPICS.keys() - {"bursts", "alerts", "removals"}:  # which have tests of their own
        records = list(subscribe(topic, data=data, follow=False))
        assert records
        assert all(printable(line).isprintable() for r in records for line in in_words(r))


def test_status_gives_the_last_slot_its_staleness_and_the_counts(data):
    text = newsvec("status", "--data", data).stdout
    assert "2026-03-02 22:30 UTC" in text
    assert "stale" in text
    status = json.loads(newsvec("status", "--json", "--data", data).stdout)
    records = everything(data)
    assert status["counts"] == {topic: len(records[topic]) for topic in status["counts"]}
    assert status["model"] == records["vectors"][-1]["model"]


def test_an_export_is_not_written_under_another_formats_name(data, tmp_path):
    result = newsvec("export", tmp_path / "week.CSV", "--data", data)
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "Call it week.parquet" in result.stderr


def test_exports_open_in_pandas_and_gensim(data, tmp_path):
    newsvec("export", tmp_path / "articles.parquet", "--data", data)
    assert len(pd.read_parquet(tmp_path / "articles.parquet")) == len(published(data, "vectors"))
    for name, binary in (("entities.txt", False), ("entities.bin", True)):
        newsvec("export-entities", tmp_path / name, "--data", data)
        assert len(KeyedVectors.load_word2vec_format(tmp_path / name, binary=binary)) > 100


@pytest.mark.slow
@pytest.mark.parametrize("command", [["--help"], ["status"], ["read", "slots"]])
def test_quick_commands_load_nothing_heavy(data, command):
    arguments = [*command, "--data", data] if command != ["--help"] else command
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "newsvec", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "torch", "fastapi", "faust", "kafka"}


@pytest.mark.slow
def test_real_slots_give_each_article_one_vector_and_one_matches_record(real_data, tmp_path):
    for _ in range(2):
        newsvec("replay", real_data / "gdelt" / "slots", "--data", tmp_path)
        for topic in ("vectors", "matches"):
            ids = [record["id"] for record in published(tmp_path, topic)]
            assert len(ids) == len(set(ids)) == 1551


def test_real_news_is_kept_out_of_a_demos_folder(tmp_path):
    mark_generated(tmp_path)
    row = {"url": "https://own.example/1", "time": "2026-03-02T10:00:00Z"}
    result = newsvec("replay", json_lines(tmp_path / "own.jsonl", row), "--data", tmp_path)
    assert (result.exit_code, "fictional" in result.stderr) == (1, True)


def test_without_faust_a_worker_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faust", None)
    assert "`cluster` extra" in CliRunner().invoke(main, ["worker", "learner"]).output
