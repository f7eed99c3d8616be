import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.news import generated_slots, newsvec, publish, published
from tests.support.web import Served, first_slot, this_slot

pytestmark = pytest.mark.slow


def example(name, *arguments):
    command = [sys.executable, Path(__file__).parents[2] / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_feed_follows_one_company(tmp_path):
    news = first_slot(this_slot())
    with Served(tmp_path / "data", news) as served:
        served.wait_for(len(news.articles))
        _, *entries = example("follow_company.py", served.url, "Marrowby Coastguard").splitlines()
    assert len(entries) == 1
    assert "Marrowby harbour" in entries[0]


def test_a_subscriber_keeps_each_vector_once_across_runs(tmp_path):
    slots = generated_slots(2)
    for slot in slots:
        publish(tmp_path, [slot])
        printed = example("keep_vectors.py", tmp_path, tmp_path / "mine.db")
        assert printed.startswith(f"Added {len(slot.articles)} vectors")


def test_an_export_opens_in_pandas(tmp_path):
    publish(tmp_path, generated_slots(3))
    newsvec("export", tmp_path / "week.parquet", "--data", tmp_path)
    printed = example("open_in_pandas.py", tmp_path / "week.parquet")
    largest = max(published(tmp_path, "stories"), key=lambda story: story["articles"])
    assert largest["id"] in printed
    assert "cosine" in printed
