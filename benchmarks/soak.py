"""Runs `newsvec run` through a month of generated stream time, with feed faults and kills.

    python -m benchmarks.soak [--seed N] [--days N] [--kills N]

It fails if an article is lost or doubled. Retention is short, so that disk use can level off.
"""

import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median

import click
import msgspec
import psutil

from benchmarks.harness import Workbench, print_table, with_workbench
from newsvec.errors import LostRecordsError
from newsvec.streams.inputs.generated.feed import write_slot
from newsvec.streams.inputs.generated.world import World
from newsvec.streams.records import TOPICS, SlotRecord
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.folder import read_folder, size_in_bytes, write_folder
from tests.support.faulty_feed import DAMAGE, FaultyFeed

START = datetime(2026, 3, 1, tzinfo=UTC)
SLOTS_A_DAY = 96
SLOTS_A_ROUND = 24
FAULTS = [*DAMAGE, "404", "429", "500", "503", "reset", "hang-up"]


@dataclass
class Audit:
    """A subscriber that counts every record that it is sent, repeats included."""

    data: Path
    ids: dict[str, Counter[str]] = field(default_factory=dict)
    slots: dict[datetime, str] = field(default_factory=dict)
    is_over: bool = False

    def start(self) -> None:
        for topic in ("articles", "vectors", "matches", "slots"):
            self.ids[topic] = Counter()
            threading.Thread(target=self._follow, args=[topic], daemon=True).start()

    def _follow(self, topic: str) -> None:
        decode = msgspec.json.Decoder(TOPICS[topic]).decode
        try:
            for page in read_folder(self.data).topics.read(topic, {0: 0}, follow=True):
                for record in map(decode, page.values):
                    self.ids[topic][record.id] += 1
                    if isinstance(record, SlotRecord):
                        self.slots[record.slot] = record.status
        except LostRecordsError:
            if not self.is_over:  # the folder is removed afterwards
                raise


class Subject:
    """The process under test."""

    def __init__(self, url: str, data: Path, retention_days: float) -> None:
        self._command = [
            *(sys.executable, "-m", "newsvec", "run", "--feed", url, "--data", str(data)),
            *("--since", START.isoformat(), "--port", "0", "--poll-seconds", "0.05"),
            *("--retention-days", str(retention_days)),
        ]
        self._log = (data.parent / "soak.log").open("w")
        self.start()

    def start(self) -> None:
        self.process = psutil.Popen(self._command, stderr=self._log, stdout=subprocess.DEVNULL)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def wait_until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 600
        while not done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise click.ClickException(f"newsvec stopped or hung; see {self._log.name}")
            time.sleep(0.02)


@dataclass
class Script:
    """Publishes the feed a few slots at a time, and spoils some of them."""

    world: World
    feed: FaultyFeed
    files: Path
    rng: Random
    expected: set[str] = field(default_factory=set)
    never: set[datetime] = field(default_factory=set)
    faults: int = 0
    _withheld: dict[str, Path] = field(default_factory=dict)

    def publish(self, times: list[datetime]) -> None:
        """Publish slots, and the files that were late in the round before."""
        self.feed.files |= self._withheld
        self._withheld = {}
        for when in times:
            last, luck = when == times[-1], self.rng.random()
            if luck < 0.018 and not last:
                self.never.add(when)
                continue
            made = write_slot(self.world, when, self.files, light=True, listed=False)
            self.expected |= {each.article.id for each in made}
            files = {path.name: path for path in self.files.glob(f"{when:%Y%m%d%H%M%S}.*")}
            name = self.rng.choice(sorted(files))
            if luck < 0.04 and not last:
                self._withheld[name] = files.pop(name)
            elif luck < 0.1:
                self.feed.fail(name, self.rng.choice(FAULTS), times=self.rng.randint(1, 3))
            self.faults += luck < 0.1
            (self.feed.publish if last else self.feed.files.update)(files)


@click.command(help=__doc__)
@click.option("--days", default=30, show_default=True)
@click.option("--kills", default=50, show_default=True)
@click.option("--articles", default=150, show_default=True, help="In a slot.")
@click.option("--retention-days", default=4.0, show_default=True, help="Of stream time.")
@with_workbench
def main(bench: Workbench, days: int, kills: int, articles: int, retention_days: float) -> None:
    """Print how memory, disk and time went, and then the audit."""
    rng, scratch = Random(bench.seed), bench.scratch()
    data, files = scratch / "data", scratch / "feed"
    files.mkdir(parents=True)
    with write_folder(data):
        audit = Audit(data)
        audit.start()
    times = [START + n * SLOT_LENGTH for n in range(days * SLOTS_A_DAY)]
    rounds = [times[at : at + SLOTS_A_ROUND] for at in range(0, len(times), SLOTS_A_ROUND)]
    doomed = set(rng.sample(range(len(rounds)), kills))
    samples: dict[int, list[tuple[int, int, float]]] = defaultdict(list)
    with FaultyFeed() as feed:
        script = Script(World(bench.seed, articles), feed, files, rng)
        subject = Subject(feed.url, data, retention_days)
        try:
            for number, slots in enumerate(rounds):
                script.publish(slots)
                if number in doomed:
                    time.sleep(rng.uniform(0, 2.5))
                    subject.kill()
                    subject.start()
                began = sum(subject.process.cpu_times()[:2])
                subject.wait_until(lambda last=slots[-1]: last in audit.slots)
                if number not in doomed:
                    cpu = (sum(subject.process.cpu_times()[:2]) - began) / len(slots)
                    sample = subject.process.memory_info().rss, size_in_bytes(data), cpu
                    samples[(slots[0] - START).days // 5].append(sample)
            script.publish([])
            subject.wait_until(lambda: script.expected <= audit.ids["matches"].keys())
            time.sleep(5)  # long enough for a double to show
        finally:
            audit.is_over = True
            subject.kill()
    print_table(("Days", "Memory", "Disk", "CPU time a slot"), [_row(*s) for s in samples.items()])
    _check(audit, script, kills)


def _row(part: int, samples: list[tuple[int, int, float]]) -> tuple[str, ...]:
    memory, disk, cpu = zip(*samples, strict=True)
    sizes = (f"{max(values) / 1e6:,.0f} MB" for values in (memory, disk))
    return f"{5 * part + 1} to {5 * part + 5}", *sizes, f"{median(cpu) * 1e3:.0f} ms"


def _check(audit: Audit, script: Script, kills: int) -> None:
    print(f"\n{len(script.expected):,} articles, {script.faults} faults, {kills} kills.")
    for topic in ("articles", "vectors", "matches"):
        lost = len(script.expected - audit.ids[topic].keys())
        extra = audit.ids[topic].total() - len(script.expected) + lost
        print(f"{topic}: {lost} lost, {extra} doubled")
        if lost or extra:
            raise click.ClickException("the audit failed")
    missing = {when for when, status in audit.slots.items() if status == "missing"}
    print(f"slots: {len(script.never)} never came, {len(missing)} stand as missing")
    if missing != script.never:
        raise click.ClickException("the audit failed")


if __name__ == "__main__":
    main()
