import json
from collections import Counter
from datetime import UTC, datetime
from itertools import combinations

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score

from newsvec.cli import main
from newsvec.evaluation.metrics import b_cubed
from newsvec.streams.inputs.generated import World, write_feed
from newsvec.streams.slot import SLOT_LENGTH

pytestmark = pytest.mark.slow

START = datetime(2026, 3, 31, 23, 15, tzinfo=UTC)
WORLD = World(1, 120, bursts=(START,))
SLOTS = 6


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_feed(WORLD, tmp_path / "feed", START, SLOTS, light=True, labels=tmp_path / "labels.tsv")
    return tmp_path


def newsvec(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def saved(folder):
    return json.loads((folder / "newsvec-evaluation/evaluation.json").read_text())


def test_the_figures_are_those_of_what_a_replay_publishes(folder):
    printed = newsvec("evaluate", "feed", "--labels", "labels.tsv").stdout
    assert not (folder / "newsvec-data").exists()
    newsvec("replay", "feed")
    newsvec("export", "all.parquet")

    generated = (each for n in range(SLOTS) for each in WORLD.slot(START + n * SLOT_LENGTH))
    truth = {each.article.id: each.story for each in generated if not each.reprint}
    rows = [row for row in pq.read_table("all.parquet").to_pylist() if row["id"] in truth]
    true, days = [truth[row["id"]] for row in rows], [row["time"].day for row in rows]
    vectors = np.array([row["vector"] for row in rows])
    cosines = vectors @ vectors.T
    pairs = [(a, b) for a, b in combinations(range(len(rows)), 2) if days[a] == days[b]]
    pr_auc = average_precision_score(
        [true[a] == true[b] for a, b in pairs], [cosines[pair] for pair in pairs]
    )
    records = map(json.loads, newsvec("read", "matches").stdout.splitlines())
    right = {
        frozenset((record["id"], match["id"])): truth[record["id"]] == truth[match["id"]]
        for record in records
        for match in record["matches"]
        if match["kind"] == "same-event" and {record["id"], match["id"]} <= truth.keys()
    }

    found = saved(folder)
    assert found["pairs"]["day"]["routes"]["vector"]["pr_auc"] == pytest.approx(pr_auc, abs=1e-3)
    stories = b_cubed([row["story"] for row in rows], true, days)
    assert found["stories"]["f1"] == pytest.approx(stories.f1)
    assert found["matches"]["published"] == len(right)
    assert found["matches"]["precision"] == pytest.approx(
        Counter(right.values())[True] / len(right)
    )
    assert f"{stories.f1:.3f}" in printed


def test_event_ids_score_every_route_by_day_and_by_month(folder):
    printed = newsvec("evaluate", "feed").stdout
    pairs = saved(folder)["pairs"]
    assert [each["period"] for each in pairs["day"]["periods"]] == ["2026-03-31", "2026-04-01"]
    assert [each["period"] for each in pairs["month"]["periods"]] == ["2026-03", "2026-04"]
    assert list(pairs["month"]["routes"]) == ["sif", "siamese", "gist", "verbatim", "vector"]
    assert pairs["day"]["routes"]["vector"]["roc_auc"] > 0.6
    assert "over 2 days: Friedman" in printed


def test_the_report_stands_alone_and_shows_a_files_name_as_text(folder):
    (folder / "feed").rename(folder / "<img src=x>")
    newsvec("evaluate", "<img src=x>", "--labels", "labels.tsv", "--out", "report")
    page = (folder / "report/evaluation.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert page.count("<svg") == 4
    assert not any(tag in page for tag in ("<img", "<script", "<link"))


def test_labels_for_absent_articles_are_reported(folder):
    with (folder / "labels.tsv").open("a") as labels:
        labels.write("https://elsewhere.example/a\tlost\t0\n")
    assert "not in the input: 1." in newsvec("evaluate", "feed", "--labels", "labels.tsv").stdout


def test_labels_of_other_articles_are_refused(folder):
    (folder / "labels.tsv").write_text("url\tstory\nhttps://elsewhere.example/a\t1\n")
    failed = newsvec("evaluate", "feed", "--labels", "labels.tsv", status=1)
    assert "labels name none of these articles" in failed.stderr


def test_input_without_event_ids_points_to_labels():
    failed = newsvec("evaluate", "feed/20260331231500.gkg.csv.zip", status=1)
    assert "--labels" in failed.stderr


def test_a_folder_that_cannot_be_written_is_refused():
    failed = newsvec("evaluate", "feed", "--out", "labels.tsv/report", status=1)
    assert "Change --out" in failed.stderr
