"""A cluster's throughput beside one machine's, and the time from a slot to its last match.

    python -m benchmarks.cluster

Kafka, Redis and every role run on this machine, on generated news. It needs what the tests need.
"""

import statistics
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import newsvec
from benchmarks.harness import (
    ARTICLES_A_SLOT,
    TIMED_SLOTS,
    TIMED_START,
    Workbench,
    print_table,
    timed,
    with_workbench,
)
from newsvec.settings import ClusterSettings
from newsvec.streams.inputs.generated import World, serve, write_slot
from newsvec.streams.records import TOPICS
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.state.checkpoints import INPUTS
from tests.support.cluster import Deployment, records_of
from tests.support.services import Kafka, Redis


@click.command(help=__doc__)
@click.option("--history", default=48, show_default=True, help="Slots played first.")
@click.option("--slots", default=TIMED_SLOTS, show_default=True, help="Slots timed for the rate.")
@click.option("--live", default=6, show_default=True, help="Slots timed for the delay.")
@click.option("--embedders", default=2, show_default=True)
@with_workbench
def main(bench: Workbench, history: int, slots: int, live: int, embedders: int) -> None:
    """Print the table."""
    feed = bench.feed(0, slots)
    alone = timed("replay", feed, "--data", bench.scratch(bench.history(history))).seconds
    with (
        TemporaryDirectory(prefix="newsvec-cluster-") as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Redis(Path(folder, "redis")) as redis,
        Deployment(ClusterSettings(kafka=kafka.address, redis=redis.url), Path(folder)) as cluster,
    ):
        cluster.start_all(["learner", *["embedder"] * embedders, "matcher", "dashboard"])
        # Its feed is a closed port, so it only takes in what is replayed.
        ingest = cluster.start("ingest", "--feed", "http://127.0.0.1:9/")
        ingest.wait_for("active")
        _replay(cluster, bench.feed(-history, history), last_batch=history)
        together = _replay(cluster, feed, last_batch=history + slots)
        ends = records_of(cluster.cluster.topics, "slots")
        articles = sum(end["counts"]["matches"] for end in ends if end["revision"] > history)
        total = sum(end["counts"]["matches"] for end in ends)
        published, work = (_disk_bytes(kafka, some) / total for some in (TOPICS, INPUTS.values()))
        ingest.terminate()
        delays = _delays(cluster, World(bench.seed, ARTICLES_A_SLOT, rhythm=0), slots, live)
    print_table(
        ("Measure", "Result", "Target"),
        [
            ("One machine", f"{articles / alone:,.0f} articles/s", ""),
            ("Cluster", f"{articles / together:,.0f} articles/s", ""),
            ("Cluster / one machine", f"{alone / together:.2f}", "0.33 or more"),
            ("Slot to last match, median", f"{statistics.median(delays):.2f} s", "under 5 s"),
            ("Slot to last match, worst", f"{max(delays):.2f} s", "under 5 s"),
            ("Kafka's disk, published topics", f"{published:,.0f} bytes an article", ""),
            ("Kafka's disk, work topics", f"{work:,.0f} bytes an article", ""),
        ],
    )


def _disk_bytes(kafka: Kafka, topics: Iterable[str]) -> int:
    logs = (log for topic in topics for log in kafka.folder.glob(f"data/*.{topic}-*/*.log"))
    return sum(log.stat().st_size for log in logs)


def _replay(cluster: Deployment, feed: Path, last_batch: int) -> float:
    """Return the seconds from starting `newsvec replay` until the matcher has committed it all."""
    began = time.perf_counter()
    timed("replay", feed, "--kafka", cluster.settings.kafka, "--redis", cluster.settings.redis)
    cluster.wait_for_batch(last_batch, seconds=3600)
    return time.perf_counter() - began


def _delays(cluster: Deployment, world: World, first: int, count: int) -> list[float]:
    """Time each slot from its listing until a subscriber has the record that follows its matches.

    One more slot goes before them, untimed, while the ingest worker starts.
    """
    folder = cluster.folder / "live"
    times = [TIMED_START + (first + n) * SLOT_LENGTH for n in range(count + 1)]
    write_slot(world, times[0], folder)
    delays = []
    with (
        serve(folder) as url,
        closing(newsvec.subscribe("slots", kafka=cluster.settings.kafka)) as ends,
    ):
        options = ["--feed", url, "--since", times[0].isoformat(), "--poll-seconds", 0.1]
        cluster.start("ingest", *options)
        next(end for end in ends if end.slot == times[0])
        for slot in times[1:]:
            write_slot(world, slot, folder)
            listed = time.perf_counter()
            next(end for end in ends if end.slot == slot)
            delays.append(time.perf_counter() - listed)
    return delays


if __name__ == "__main__":
    main()
