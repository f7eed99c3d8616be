import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from newsvec.streams.inputs.generated import World, serve, write_feed
from tests.support.cluster import Deployment, environment
from tests.support.news import START, generated_slots, newsvec, publish, published
from tests.support.services import wait_until
from tests.support.web import Served, first_slot, this_slot

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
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
    printed = example("keep_vectors.py", tmp_path, tmp_path / "another.db")
    assert printed.startswith(f"Added {sum(len(slot.articles) for slot in slots)} vectors")


def test_an_export_opens_in_pandas(tmp_path):
    publish(tmp_path, generated_slots(3))
    newsvec("export", tmp_path / "week.parquet", "--data", tmp_path)
    printed = example("open_in_pandas.py", tmp_path / "week.parquet")
    largest = max(published(tmp_path, "stories"), key=lambda story: story["articles"])
    assert largest["id"] in printed
    assert "cosine" in printed


@pytest.mark.services
def test_status_names_the_role_that_holds_a_cluster_up(cluster_settings, tmp_path):
    write_feed(World(seed=5, articles_per_slot=30), tmp_path / "feed", START, 12, light=True)
    with serve(tmp_path / "feed") as feed, Deployment(cluster_settings, tmp_path) as deployment:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = environment(cluster_settings) | {"NEWSVEC_FEED": feed, "PATH": path}
        command, printed = (
            [EXAMPLES / "run_cluster.sh", "ingest", "learner", "matcher"],
            tmp_path / "out",
        )

        def shows(*lines):
            return any(all(map(each.count, lines)) for each in printed.read_text().split("\n\n"))

        with printed.open("w") as out:
            script = subprocess.Popen(command, env=env, cwd=tmp_path, stdout=out)
        try:
            blame = "Holdup     The embedder role has no worker"
            wait_until(
                lambda: shows("13 slots taken in", "Embedder   0 workers, 13 messages", blame),
                blame,
            )
            deployment.start("embedder")
            wait_until(lambda: shows("Embedder   1 worker, 0", "No work is waiting"), "catching up")
            status = json.loads(newsvec("status", "--json", env=env).stdout)
        finally:
            script.terminate()
            script.wait(90)
    assert [(role["workers"], role["waiting"]) for role in status["roles"]] == [(1, 0)] * 4
    assert (status["holdup"], status["counts"]["matches"] > 0) == (None, True)
    assert (tmp_path / "learner.log").read_text().count('"stopped"') == 1
