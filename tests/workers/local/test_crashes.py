import os
import resource
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from newsvec.errors import StorageError
from newsvec.streams.inputs.generated.feed import write_feed
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.storage.folder import read_folder, write_folder
from tests.support.crashing import STEPS
from tests.support.news import START, everything, generated_slots, newsvec, publish, published
from tests.support.services import wait_until
from tests.support.upgrading import unpack_fixture
from tests.support.web import Served

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("feed")
    write_feed(World(3, 40), folder, START, len(STEPS) + 4, light=True)
    return folder


@pytest.fixture(scope="module")
def unbroken(feed, tmp_path_factory):
    data = tmp_path_factory.mktemp("unbroken")
    newsvec("replay", feed, "--data", data)
    return everything(data)


def crash(step, *arguments):
    command = [sys.executable, "-m", "tests.support.crashing", step, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], timeout=600)
    assert done.returncode == -signal.SIGKILL, step


def test_a_kill_at_each_step_of_a_commit_loses_nothing_and_doubles_nothing(
    feed, unbroken, tmp_path
):
    for step in STEPS:
        crash(step, "replay", feed, "--data", tmp_path)
        so_far = everything(tmp_path)
        for topic, end in so_far["slots"][-1]["offsets"].items():
            assert so_far[topic] == unbroken[topic][: end["0"]], step
    newsvec("replay", feed, "--data", tmp_path)
    assert everything(tmp_path) == unbroken


def test_a_kill_between_a_parquet_file_and_its_commit_doubles_nothing(feed, unbroken, tmp_path):
    arguments = ("replay", feed, "--data", tmp_path, "--parquet", tmp_path / "parts")
    crash("parquet", *arguments)
    newsvec(*arguments)
    ids = list(pd.read_parquet(tmp_path / "parts")["id"])
    assert ids == [record["id"] for record in unbroken["vectors"]]


def test_a_full_disk_gives_one_line_and_the_next_run_goes_on(feed, unbroken, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    newsvec("replay", *sorted(feed.glob("*.zip"))[:3], "--data", tmp_path)
    before = everything(tmp_path)
    failed = newsvec("replay", feed, "--data", tmp_path, check=False, preexec_fn=limit_files)
    assert failed.returncode == 1
    assert "disk" in failed.stderr.splitlines()[-1]
    assert "Traceback" not in failed.stderr
    assert everything(tmp_path) == before
    newsvec("replay", feed, "--data", tmp_path)
    assert everything(tmp_path) == unbroken


@pytest.fixture
def unprivileged(tmp_path):
    """Stop being root, whom no permission binds, while staying able to reach `tmp_path`."""
    if os.geteuid():
        yield lambda: None
        return
    modes = {folder: folder.stat().st_mode for folder in tmp_path.parents[:2]}
    for folder, mode in modes.items():
        folder.chmod(mode | 0o011)
    yield lambda: os.seteuid(65534)
    os.seteuid(0)
    for folder, mode in modes.items():
        folder.chmod(mode)


def test_a_read_only_folder_of_format_1_is_searched_and_served(tmp_path, unprivileged):
    def search(data):
        with Served(data) as served:
            ask = partial(served.client.get, "/api/search", params={"q": first["title"]})
            wait_until(lambda: first["id"] in ask().text, "the catalog", seconds=60)

    data = unpack_fixture(1, tmp_path)
    first = published(data, "articles")[0]
    search(unpack_fixture(1, tmp_path / "writable"))  # loads the code, which nobody else may read
    data.chmod(0o555)
    unprivileged()
    search(data)


def test_a_read_only_folder_refuses_a_writer_and_can_still_be_read(tmp_path, unprivileged):
    publish(tmp_path, generated_slots(1))
    for file in tmp_path.iterdir():
        file.chmod(0o444)
    tmp_path.chmod(0o555)
    unprivileged()
    with pytest.raises(StorageError, match="Permission denied"), write_folder(tmp_path):
        pass
    topics = read_folder(tmp_path).topics
    assert topics.end("slots") == {0: 1}

    os.seteuid(os.getuid())  # its owner writes again, and the reader that is still open sees that
    for path in (tmp_path, *tmp_path.iterdir()):
        path.chmod(0o755)
    publish(tmp_path, generated_slots(2))
    assert topics.end("slots") == {0: 2}
