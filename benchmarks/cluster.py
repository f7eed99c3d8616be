"""What each of a cluster's processes costs with 1, 2 and 4 shards, beside one machine.

    python -m benchmarks.cluster

Kafka, Redis and every role run on this machine, on generated news, so it measures CPU time and
memory, and cannot show a speed-up. Each cluster begins with the same full window, copied into
Redis, and follows the same feed. It needs what the tests need.
"""

import hashlib
import json
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.harness import (
    HISTORY_SLOTS,
    TIMED_SLOTS,
    TIMED_START,
    Workbench,
    print_table,
    timed,
    with_workbench,
)
from newsvec.settings import ClusterSettings
from newsvec.streams.inputs.generated import serve
from newsvec.streams.inputs.generated.tables import stamp
from newsvec.streams.records import TOPICS
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.state import read_progress
from newsvec.workers.cluster.layout import HITS, TRANSIENT, topic_layout
from newsvec.workers.migration import migrate_folder
from tests.support.cluster import Deployment, Process
from tests.support.services import Kafka, Redis

# So that the log files show all that was written, even to topics that workers trim.
KEEP_FILES = {"log.retention.check.interval.ms": 86_400_000}


@dataclass(frozen=True)
class Usage:
    """A process's CPU time so far, and its resident memory now."""

    seconds: float
    megabytes: float

    @classmethod
    def of(cls, pid: int) -> "Usage":
        process = psutil.Process(pid)
        return cls(sum(process.cpu_times()[:4]), process.memory_info().rss / 1e6)


@dataclass
class Run:
    """What one cluster took. The usages are by process.

    Attributes:
        ready: Once it has restored the window, and matched one slot.
        before: With `after`, around the timed slots, which held `articles`.
        disk: Kafka's bytes an article, by topic.
    """

    ready: dict[str, Usage] = field(default_factory=dict)
    before: dict[str, Usage] = field(default_factory=dict)
    after: dict[str, Usage] = field(default_factory=dict)
    articles: int = 0
    seconds: float = 0
    delays: list[float] = field(default_factory=list)
    takeover_seconds: float = 0
    restore_seconds: float = 0
    redis_megabytes: float = 0
    disk: dict[str, float] = field(default_factory=dict)

    def micros(self, name: str) -> float:
        """Return a process's CPU time an article."""
        return (self.after[name].seconds - self.before[name].seconds) / self.articles * 1e6

    def workers(self) -> list[str]:
        return [name for name in self.after if name not in ("Kafka", "Redis")]


@click.command(help=__doc__)
@click.option("--history", default=HISTORY_SLOTS, show_default=True, help="Slots in the window.")
@click.option("--live", default=6, show_default=True, help="Slots timed for the delay.")
@click.option("--slots", default=32, show_default=True, help="Slots timed for the CPU.")
@click.option("--parsers", default=0, show_default=True)
@click.option("--embedders", default=2, show_default=True)
@click.option(
    "--shards",
    default=[1, 2, 4],
    multiple=True,
    show_default=True,
    help="Repeatable. With 0, the matcher searches for itself.",
)
@with_workbench
def main(
    bench: Workbench,
    history: int,
    live: int,
    slots: int,
    parsers: int,
    embedders: int,
    shards: list[int],
) -> None:
    """Print the tables."""
    feed = bench.feed(0, max(live + slots + 2, TIMED_SLOTS))
    data = bench.scratch(bench.history(history))
    with write_folder(data) as opened:
        migrate_folder(opened)
        print(f"{read_progress(opened.store).window:,} articles in the window", flush=True)
    runs = {}
    with (
        TemporaryDirectory(prefix="newsvec-cluster-") as folder,
        Kafka(Path(folder, "kafka"), overrides=KEEP_FILES) as kafka,
    ):
        with _cluster(kafka, Path(folder, "idle"), feed) as cluster:
            cluster.start(min(parsers, 1), embedders=1, shards=1)
            idle = cluster.usage()
        for count in shards:
            with _cluster(kafka, Path(folder, f"shards-{count}"), feed) as cluster:
                cluster.seed(data)
                cluster.start(parsers, embedders, count)
                runs[count] = cluster.measure(live, slots)
            _print_processes(count, runs[count], idle)
    _print_summary(runs, idle, *_one_machine(data, feed, live, slots))
    _print_disk(runs)


class Cluster:
    """Workers that follow a feed on loopback, which lists its slots only when it is told to."""

    def __init__(
        self, deployment: Deployment, kafka: Kafka, redis: Redis, feed: Path, url: str
    ) -> None:
        self._deployment, self._kafka, self._redis = deployment, kafka, redis
        self._topics, self._feed, self._url = deployment.cluster.topics, feed, url
        self._workers: dict[str, Process] = {}
        self._ends = self._topics.read("slots", follow=True)
        self._listed = self._articles = 0

    def seed(self, data: Path) -> None:
        """Copy a data folder's state into Redis."""
        with read_folder(data) as folder, self._redis.client() as client:
            client.config_set("auto-aof-rewrite-percentage", 0)  # it would fall in the timed slots
            for key in folder.store.keys(""):
                self._deployment.cluster.store.commit({key: folder.store.get(key)})

    def start(self, parsers: int, embedders: int, shards: int) -> None:
        """Start the matcher last, so that each shard restores once, and only its final lanes."""
        following = ["--feed", self._url, "--since", TIMED_START.isoformat(), "--poll-seconds", 0.1]
        start, workers = self._deployment.start, self._workers
        workers |= {f"parser {n + 1}": start("parser", *following) for n in range(parsers)}
        workers["ingest"] = start("ingest", *following)
        workers |= {f"embedder {n + 1}": start("embedder") for n in range(embedders)}
        workers["learner"] = start("learner")
        workers |= {f"shard {n + 1}": start("shard") for n in range(shards)}
        while self._topics.admin.count_workers("shard") < shards:
            self._deployment.assert_alive()
            time.sleep(0.1)
        workers["matcher"] = start("matcher", *["--sharded"][:shards])
        for worker in workers.values():
            worker.wait_for("active")

    def usage(self) -> dict[str, Usage]:
        processes = self._workers | {"Kafka": self._kafka, "Redis": self._redis}
        return {name: Usage.of(each.process.pid) for name, each in processes.items()}

    def measure(self, live: int, slots: int) -> Run:
        """Play one slot untimed, `live` singly, `slots` at once, and one as a shard is killed."""
        run = Run()
        self._play(1)
        run.ready = self.usage()
        run.delays = [self._play(1) for _ in range(live)]
        run.before, earlier = self.usage(), self._articles
        run.seconds = self._play(slots)
        run.after, run.articles = self.usage(), self._articles - earlier
        run.disk = {topic: self._disk_bytes(topic) / self._articles for topic in topic_layout()}
        with self._redis.client() as client:
            run.redis_megabytes = client.info("memory")["used_memory"] / 1e6
        if shard := self._workers.get("shard 1"):
            successor = self._deployment.replace(shard)
            run.takeover_seconds = self._play(1)
            run.restore_seconds = successor.wait_for("active")["seconds"]
        return run

    def _play(self, slots: int) -> float:
        """List more slots, and return the seconds until the record that follows their matches."""
        files = []
        for number in range(self._listed, self._listed + slots):
            files = _files(self._feed, number)
            for file in files:
                (self._deployment.folder / "feed" / file.name).symlink_to(file.resolve())
        self._listed += slots
        listing = self._deployment.folder / "lastupdate.txt"
        listing.write_text("".join(map(_list_line, files)))
        listing.replace(listing.parent / "feed" / listing.name)
        began, waiting = time.perf_counter(), slots
        while waiting:
            self._deployment.assert_alive()
            for end in map(json.loads, next(self._ends).values):
                waiting -= 1
                self._articles += end["counts"]["matches"]
        return time.perf_counter() - began

    def _disk_bytes(self, topic: str) -> int:
        logs = self._kafka.folder.glob(f"data/{self._topics.brokers.name(topic)}-*/*.log")
        return sum(log.stat().st_size for log in logs)

    def close(self) -> None:
        self._ends.close()


@contextmanager
def _cluster(kafka: Kafka, folder: Path, feed: Path) -> Iterator[Cluster]:
    (folder / "feed").mkdir(parents=True)
    with (
        TemporaryDirectory(dir=folder) as disk,
        Redis(disk) as redis,
        serve(folder / "feed") as url,
    ):
        settings = ClusterSettings(kafka=kafka.address, redis=redis.url, prefix=folder.name)
        with (
            Deployment(settings, folder) as deployment,
            closing(Cluster(deployment, kafka, redis, feed, url)) as cluster,
        ):
            yield cluster


def _files(feed: Path, slot: int) -> list[Path]:
    return sorted(feed.glob(f"{stamp(TIMED_START + slot * SLOT_LENGTH)}.*"))


def _list_line(file: Path) -> str:
    content = file.read_bytes()
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
    return f"{len(content)} {md5} http://feed.example/gdeltv2/{file.name}\n"


def _one_machine(data: Path, feed: Path, live: int, slots: int) -> tuple[float, float]:
    """Return the µs of CPU an article, and the peak MB, of a replay of the clusters' timed slots.

    A replay of the one slot before them is taken off, for the start and the restore.
    """

    def replay(numbers: range) -> tuple[float, int, int]:
        before = sum(psutil.Process().cpu_times()[2:4])
        files = [file for number in numbers for file in _files(feed, number)]
        peak = timed("replay", *files, "--data", data).peak_bytes
        seconds = sum(psutil.Process().cpu_times()[2:4]) - before
        with read_folder(data) as folder:
            return seconds, read_progress(folder.store).counts["matches"], peak

    _, first, _ = replay(range(live))
    short, second, _ = replay(range(live, live + 1))
    long, third, peak = replay(range(live + 1, live + 1 + slots))
    return (long - short) / (third - second - (second - first)) * 1e6, peak / 1e6


def _idle_twin(name: str, idle: dict[str, Usage]) -> Usage:
    return idle.get(name) or idle[f"{name.split()[0]} 1"]


def _print_processes(shards: int, run: Run, idle: dict[str, Usage]) -> None:
    """An idle process has loaded its kernels, and has no state."""
    rows = []
    for name in run.workers():
        empty, ready, after = _idle_twin(name, idle), run.ready[name], run.after[name]
        seconds = f"{empty.seconds:.1f}", f"{ready.seconds - empty.seconds:.1f}"
        memory = (f"{each.megabytes:,.0f}" for each in (empty, ready, after))
        rows.append((name, f"{run.micros(name):.0f}", *seconds, *memory))
    rows += [(name, f"{run.micros(name):.0f}", *[""] * 5) for name in ("Kafka", "Redis")]
    header = ("CPU µs an article", "Start, CPU s", "Restore and one slot, CPU s")
    print_table((f"Shards: {shards}", *header, "Idle MB", "Restored MB", "Final MB"), rows)


def _print_summary(
    runs: dict[int, Run], idle: dict[str, Usage], alone_micros: float, alone_megabytes: float
) -> None:
    def column(run: Run) -> dict[str, str]:
        total, busiest = sum(map(run.micros, run.workers())), max(run.workers(), key=run.micros)
        shards = [usage for name, usage in run.after.items() if name.startswith("shard")]
        held = max((each.megabytes - idle["shard 1"].megabytes for each in shards), default=0)
        return {
            "All workers, CPU µs an article": f"{total:.0f}",
            "The same, over one machine's": f"{total / alone_micros:.2f}",
            "The busiest worker, CPU µs an article": f"{run.micros(busiest):.0f} ({busiest})",
            "The largest shard, MB above idle": f"{held:,.0f}",
            "Redis, MB": f"{run.redis_megabytes:,.0f}",
            "Articles a second, on these cores": f"{run.articles / run.seconds:,.0f}",
            "From listing to last match, median s": f"{statistics.median(run.delays):.2f}",
            "The same, at worst": f"{max(run.delays):.2f}",
            "From killing a shard to the next slot's last match, s": f"{run.takeover_seconds:.1f}",
            "Of that, its successor's restore": f"{run.restore_seconds:.1f}",
        }

    print(f"\nOne machine: {alone_micros:.0f} µs of CPU an article, in {alone_megabytes:,.0f} MB")
    _print_columns("Shards", {count: column(run) for count, run in runs.items()})


def _print_disk(runs: dict[int, Run]) -> None:
    def column(run: Run) -> dict[str, str]:
        sizes = Counter({topic: size for topic, size in run.disk.items() if size >= 1})
        sizes["All published topics"] = sum(sizes[topic] for topic in TOPICS)
        sizes["All that is kept"] = sum(
            size for topic, size in run.disk.items() if topic not in (HITS, TRANSIENT)
        )
        return {topic: f"{size:,.0f}" for topic, size in sizes.items()}

    columns = {count: column(run) for count, run in runs.items()}
    _print_columns("Bytes an article written to Kafka, by shards", columns)


def _print_columns(title: str, columns: dict[int, dict[str, str]]) -> None:
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = [(label, *(each.get(label, "") for each in columns.values())) for label in labels]
    print_table((title, *map(str, columns)), rows)


if __name__ == "__main__":
    main()
