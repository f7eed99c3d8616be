"""Small inputs, and ways to run them and read what came out."""

import json
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

from msgspec.structs import replace

from newsvec.models.article import Article, stable_id
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.generated.world import World, as_slot
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.records import TOPICS
from newsvec.streams.slot import SLOT_LENGTH, Slot
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.local.runtime import LocalRuntime

START = datetime(2026, 3, 2, 22, tzinfo=UTC)  # the ninth slot begins a new period
NEWSVEC = [sys.executable, "-m", "newsvec"]


def article(title, source="one.example", time=START, **fields):
    url = f"https://{source}/{stable_id(title + str(time))}"
    return Article(id=stable_id(url), url=url, title=title, source=source, time=time, **fields)


def slot(*articles, **fields):
    time = articles[0].time if articles else START
    return Slot(**{"origin": "files", "time": time, "articles": list(articles)} | fields)


def numbered(*numbers, origin="english", step=SLOT_LENGTH, **fields):
    """Return slots of one article each, whose title is the origin and the slot's number."""
    articles = (article(f"{origin} {n}", time=START + n * step) for n in numbers)
    return [slot(each, origin=origin, **fields) for each in articles]


def generated_slots(count, size=60, seed=7, start=START, step=SLOT_LENGTH):
    world = World(seed, size)
    times = [start + n * step for n in range(count)]
    return [as_slot(world.slot(time), time, translated=False) for time in times]


def publish(path, slots, *, live=False, runtime=None, **settings):
    """Start the local runtime on a data folder, run slots through it, and stop."""
    with write_folder(path) as folder:
        local = LocalRuntime(folder, PipelineSettings(**settings), **runtime or {})
        local.run([SlotSource(replace(each, live=live) for each in slots)])


def remove_everything(topics):
    """Remove all of a data folder's records, as retention would."""
    ends = {topic: topics.end(topic) for topic in TOPICS}
    topics.remove(Receipt({topic: end[0] for topic, end in ends.items()}, ends))


def published(path, topic):
    """Return a topic's records, without the one field that depends on the wall clock."""
    with closing(read_folder(path).topics) as topics:
        records = [json.loads(value) for page in topics.read(topic) for value in page.values]
    return [{key: r[key] for key in r if key != "published_at"} for r in records]


def everything(path):
    return {topic: published(path, topic) for topic in TOPICS}


def digests(path):
    """Return, for each topic that has records, a hash of them all."""
    dumps = {topic: json.dumps(records) for topic, records in everything(path).items() if records}
    return {topic: stable_id(dump) for topic, dump in dumps.items()}


def newsvec(*arguments, check=True, **options):
    """Run the real command in a process of its own."""
    command = [*NEWSVEC, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert not check or done.returncode == 0, done.stderr
    return done
