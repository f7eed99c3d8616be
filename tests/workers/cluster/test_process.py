"""Workers and commands as an operator meets them."""

import json
import signal
import socket
import subprocess
import sys

import httpx
import pyarrow.parquet as pq
import pytest

from newsvec.errors import InputError
from newsvec.settings import ClusterSettings, PipelineSettings, ServerSettings
from newsvec.streams.inputs.generated import World, write_feed, write_slot
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.state.checkpoints import INPUTS
from newsvec.web.server import serving
from newsvec.workers.cluster.replay import replay_into
from newsvec.workers.health import Heartbeat, serve_probes
from tests.support.cluster import Deployment, assert_same_as_folder, environment, gauges, records_of
from tests.support.faulty_feed import DAMAGE, FaultyFeed
from tests.support.news import START, generated_slots, newsvec, publish
from tests.support.services import PASSWORD, free_port, wait_until
from tests.support.web import chromium

WORLD = World(seed=5, articles_per_slot=60)


@pytest.mark.parametrize(("patience", "status"), [(300, 200), (0, 503)])
def test_health_follows_the_heartbeat(patience, status):
    with serve_probes(ServerSettings(port=0), Heartbeat(patience)) as port:
        assert httpx.get(f"http://127.0.0.1:{port}/healthz").status_code == status
        assert httpx.get(f"http://127.0.0.1:{port}/other").status_code == 404
        with pytest.raises(InputError, match="Choose another"):
            serve_probes(ServerSettings(port=port), Heartbeat()).__enter__()


@pytest.mark.slow
def test_a_worker_waits_for_servers_that_are_down_and_stops_cleanly(tmp_path):
    closed = f"127.0.0.1:{free_port()}"
    settings = ClusterSettings(kafka=closed, redis=f"redis://:{PASSWORD}@{closed}")
    with Deployment(settings, tmp_path) as deployment:
        worker = deployment.start("ingest")
        assert "Cannot reach Redis" in worker.wait_for("waiting")["why"]
        assert worker.get("/healthz").status_code == 200
        assert gauges(worker)["newsvec_outage/servers"] == 1
        assert worker.terminate() == 0
    assert PASSWORD not in worker.log.read_text()


@pytest.mark.services
@pytest.mark.slow
def test_the_commands_feed_and_read_a_cluster_over_tls_and_sasl(
    cluster_settings, kafka_server, tmp_path
):
    secure = kafka_server.secured(cluster_settings)

    def command(*arguments):
        return newsvec(*arguments, env=environment(secure))

    files, local = tmp_path / "files", tmp_path / "local"
    with Deployment(secure, tmp_path) as deployment:
        learner, _, matcher = deployment.start_all()
        count = write_feed(WORLD, files, START, 2)
        assert f"Sent {count} articles" in command("replay", files).stderr  # with no ingest worker
        deployment.wait_for_batch(2)

        ingest = deployment.start("ingest")
        ingest.wait_for("active")
        count = write_feed(WORLD, files, START, 3)
        command("replay", files)
        deployment.wait_for_batch(3)
        assert gauges(ingest)["newsvec_stage_seconds_count/ingest"] > 0
        newsvec("replay", files, "--data", local)
        assert_same_as_folder(deployment.cluster, local)

        topics = deployment.cluster.topics
        again = json.dumps(records_of(topics, "matches")[0]).encode()
        topics.send(Message("matches", b"key", value) for value in (again, b"poison"))
        assert len(command("read", "matches").stdout.splitlines()) == count
        command("export", tmp_path / "out.parquet")
        assert pq.read_metadata(tmp_path / "out.parquet").num_rows == count
        assert json.loads(command("status", "--json").stdout)["counts"]["matches"] == count

        port = free_port()
        deployment.start("dashboard", "--port", port)

        def stories():
            with socket.socket() as probe:
                up = probe.connect_ex(("127.0.0.1", port)) == 0
            url = f"http://127.0.0.1:{port}/api/stories"
            return up and "headline" in httpx.get(url, timeout=60).text

        wait_until(stories, "stories on the dashboard")
        wait_until(lambda: gauges(learner)["newsvec_model_version"] == 3, "the model's gauge")
        wait_until(lambda: gauges(matcher).get("newsvec_consumer_lag/matcher") == 0, "no lag")
        assert gauges(matcher)["newsvec_articles_total"] == count
        assert [worker.terminate() for worker in deployment.workers] == [0] * 5
        for worker in deployment.workers:
            assert PASSWORD not in worker.log.read_text()


@pytest.mark.services
@pytest.mark.slow
def test_a_standby_takes_over_a_faulty_feed_from_a_frozen_copy(cluster_settings, tmp_path):
    def offer(number):
        folder = tmp_path / f"slot-{number}"
        written = write_slot(WORLD, START + number * SLOT_LENGTH, folder, listed=False)
        feed.publish({file.name: file for file in folder.iterdir()})
        ids.update(each.article.id for each in written)

    def statuses():
        slots = sorted(records_of(topics, "slots"), key=lambda record: record["revision"])
        return [(record["slot"][11:16], record["status"]) for record in slots]

    ids, hole = set(), f"{START + SLOT_LENGTH:%Y%m%d%H%M%S}.*"
    with FaultyFeed() as feed, Deployment(cluster_settings, tmp_path) as deployment:
        topics = deployment.cluster.topics
        for fault in ("503", "reset", *DAMAGE):
            feed.fail(f"{START:%Y%m%d%H%M%S}.gkg.*", fault, times=1)
        feed.fail(hole, "404")
        for number in range(3):
            offer(number)
        options = ["--feed", feed.url, "--since", START.isoformat(), "--poll-seconds", 0.05]
        first = deployment.start("ingest", *options)
        first.wait_for("active")
        deployment.start_all()
        wait_until(lambda: {("22:00", "complete"), ("22:30", "complete")} <= {*statuses()}, "slots")
        assert ("22:15", "missing") in statuses()

        second = deployment.start("ingest", *options)
        second.wait_for("standing by", "active")
        active, standby = (second, first) if second.events("active") else (first, second)
        active.process.send_signal(signal.SIGSTOP)
        feed.mend()
        offer(3)
        wait_until(lambda: {("22:15", "complete"), ("22:45", "complete")} <= {*statuses()}, "slots")

        stood_by = {copy: len(copy.events("standing by")) for copy in (active, standby)}
        active.process.send_signal(signal.SIGCONT)
        wait_until(
            lambda: any(copy.events("standing by")[stood_by[copy] :] for copy in stood_by),
            "one to close_task",
        )
        offer(4)
        wait_until(lambda: ("23:00", "complete") in statuses(), "a slot after the thaw")
        assert len(dict(statuses())) == 5
        assert set(dict(statuses()).values()) == {"complete"}
        assert sorted(record["id"] for record in records_of(topics, "matches")) == sorted(ids)
        assert (active.terminate(), standby.terminate()) == (0, 0)

        offer(5)
        assert deployment.start("ingest", *options, "--until-idle").process.wait(180) == 0
        wait_until(lambda: ("23:15", "complete") in statuses(), "the last slot")


@pytest.mark.services
@pytest.mark.slow
def test_running_workers_rebuild_when_redis_is_emptied_under_them(cluster_settings, tmp_path):
    slots = generated_slots(25, size=8)  # so many that the embedder pauses every partition
    with Deployment(cluster_settings, tmp_path) as deployment:
        cluster = deployment.cluster
        replay_into(cluster, PipelineSettings(), slots[:-1])
        deployment.start_all(INPUTS)
        deployment.wait_for_batch(24)
        cluster.store.commit(dict.fromkeys(cluster.store.keys("")))
        replay_into(cluster, PipelineSettings(), slots[-1:])
        deployment.wait_for_batch(25)
        publish(tmp_path / "local", slots)
        assert_same_as_folder(cluster, tmp_path / "local")
        for worker in deployment.workers:
            assert worker.events("the stored checkpoint has changed")


@pytest.mark.services
@pytest.mark.slow
def test_any_worker_and_the_dashboard_show_a_role_that_is_down(cluster_settings, tmp_path):
    expected = {
        **{"newsvec_workers/ingest": 1, "newsvec_workers/embedder": 0},
        **{"newsvec_holdup/ingest": 0, "newsvec_holdup/embedder": 1},
        **{"newsvec_outage/feed": 1, "newsvec_outage/servers": 0},
        "newsvec_consumer_lag/embedder": 2,
    }
    with Deployment(cluster_settings, tmp_path) as deployment:
        ingest = deployment.start("ingest", "--feed", f"http://127.0.0.1:{free_port()}/")
        replay_into(deployment.cluster, PipelineSettings(), generated_slots(2))
        wait_until(lambda: expected.items() <= gauges(ingest).items(), "the gauges")
        with serving(deployment.cluster, ServerSettings(port=0)) as url, chromium() as browser:
            page = browser.new_page()
            page.goto(url + "health")
            shown = page.get_by_role("region", name="Roles").inner_text()
    assert not ingest.events("Unable to decode")
    assert "The embedder role has no worker" in shown
    assert "0 workers, 2 messages waiting" in shown


@pytest.mark.slow
def test_a_wait_is_logged_once_for_each_cause():
    script = (
        "import structlog, newsvec.workers.logs as logs; logs.configure_logs()\n"
        "for why in ['Redis: 1', 'Kafka: 2', 'Redis: 3']: "
        "structlog.get_logger('newsvec').warning('waiting', why=why)"
    )
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert [json.loads(line)["why"] for line in log.splitlines()] == ["Redis: 1", "Kafka: 2"]


@pytest.mark.slow
def test_a_kafka_client_that_repeats_itself_is_logged_once():
    script = (
        "import logging, newsvec.workers.logs as logs; logs.configure_logs()\n"
        "for name in ['aiokafka.client', 'newsvec.worker'] * 3: logging.getLogger(name).error(name)"
    )
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert (log.count("aiokafka.client"), log.count("newsvec.worker")) == (1, 3)
