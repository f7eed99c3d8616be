import json
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import trustme

from newsvec.errors import InputError, RefusedError, UnavailableError
from newsvec.settings import ClusterSettings
from newsvec.streams.records import ArticleRecord
from newsvec.streams.storage.cluster.kafka import KafkaTopics, Receipt
from newsvec.streams.storage.cluster.producer import Message
from newsvec.workers.cluster.layout import topic_layout
from tests.support.services import Kafka

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def record(id, **fields):
    return ArticleRecord(id=id, url="", time=NOW, published_at=NOW, backfill=False, **fields)


def values(topics, topic):
    return [json.loads(value) for page in topics.read(topic) for value in page.values]


@pytest.fixture
def topics(cluster_settings):
    with closing(KafkaTopics(cluster_settings)) as topics:
        topics.admin.create(topic_layout())
        yield topics


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"kafka": "kafka://user:secret@127.0.0.1:9"}, "--kafka must"),
        ({"prefix": "two words"}, "--prefix"),
        ({"kafka_password": "secret"}, "--kafka-username"),
        ({"kafka_ca": __file__}, "--kafka-ca"),
    ],
)
def test_a_bad_setting_is_named_and_its_secret_is_not(options, named):
    settings = ClusterSettings(**{"kafka": "127.0.0.1:9"} | options)
    with pytest.raises(InputError, match=named) as refusal:
        KafkaTopics(settings)
    assert "secret" not in str(refusal.value)


def test_receipts_add_counts_and_keep_the_furthest_offsets():
    one = Receipt({"a": 2}, {"a": {0: 9, 1: 3}})
    other = Receipt({"a": 1, "b": 1}, {"a": {0: 4}, "b": {0: 1}})
    assert one + other == Receipt({"a": 3, "b": 1}, {"a": {0: 9, 1: 3}, "b": {0: 1}})


@pytest.mark.services
@pytest.mark.slow
class TestWithABroker:
    def test_kafka_expires_nothing_by_its_clock_and_compacts_the_revised_topics(self, topics):
        configs = {topic: topics.admin.configuration(topic) for topic in topic_layout()}
        expiring = [topic for topic, each in configs.items() if each["retention.ms"] != "-1"]
        assert sorted(expiring) == ["downloads", "hits", "submissions"]  # none holds a record
        assert configs["stories"]["cleanup.policy"] == "compact,delete"
        assert configs["vectors"]["cleanup.policy"] == "delete"

    def test_a_key_goes_where_a_java_client_would_put_it(self, topics):
        # Kafka's murmur2 of "foobar" is -790332482, which is partition 2 of 4.
        assert topics.publish({"articles": [record("foobar")]}).offsets == {"articles": {2: 1}}

    def test_a_record_past_the_limit_becomes_a_reject_and_its_neighbours_are_kept(self, topics):
        large, huge = record("large", text="x" * 990_000), record("huge", text="x" * 1_100_000)
        receipt = topics.publish({"articles": [large, huge, record("small")]})
        assert receipt.counts == {"articles": 2, "rejects": 1}
        assert sorted(value["id"] for value in values(topics, "articles")) == ["large", "small"]
        [reject] = values(topics, "rejects")
        assert "huge" in reject["reason"]
        assert "limit is 1,000,000" in reject["reason"]

    def test_records_are_compressed_on_the_brokers_disk(self, topics, kafka_server):
        topics.publish({"articles": [record(str(n), text="word " * 1000) for n in range(200)]})
        logs = kafka_server.folder.glob(f"data/{topics.brokers.name('articles')}-*/*.log")
        assert 0 < sum(log.stat().st_size for log in logs) < 50_000
        assert len(values(topics, "articles")) == 200

    def test_a_write_that_the_broker_refuses_is_an_error_and_the_next_is_not(self, topics):
        topics.admin.create({"narrow": (1, {"max.message.bytes": "2000"})})
        with pytest.raises(RefusedError, match="too large"):
            topics.send([Message("narrow", b"key", bytes(3000))])
        assert topics.send([Message("narrow", b"key", b"small")]).offsets == {"narrow": {0: 1}}

    def test_another_prefix_sees_none_of_it(self, topics, cluster_settings):
        with (
            closing(KafkaTopics(replace(cluster_settings, prefix="other"))) as other,
            pytest.raises(UnavailableError, match="check --prefix"),
        ):
            other.end("articles")

    def test_tls_and_sasl_let_in_only_the_right_password_and_authority(
        self, topics, cluster_settings, kafka_server, caplog
    ):
        secure = kafka_server.secured(cluster_settings)
        with closing(KafkaTopics(secure)) as trusted:
            trusted.publish({"articles": [record("one")]})
            assert [value["id"] for value in values(trusted, "articles")] == ["one"]
        threads = threading.active_count()
        for wrong in ({"kafka_password": "wrong-secret"}, {"kafka_ca": None, "kafka_tls": True}):
            with pytest.raises(UnavailableError, match="TLS options and SASL login") as refusal:
                KafkaTopics(replace(secure, **wrong)).end("articles")
            assert "secret" not in str(refusal.value) + repr(secure) + caplog.text
        # The broker may close the socket before its reason for refusing the password is read.
        assert "CERTIFICATE_VERIFY_FAILED" in caplog.text
        assert threading.active_count() <= threads


@pytest.mark.services
@pytest.mark.slow
def test_a_broker_that_asks_for_a_client_certificate_is_written_to_only_with_one(tmp_path):
    authority, trusted, own = trustme.CA(), tmp_path / "clients.pem", tmp_path / "client.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(own)
    overrides = {
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": trusted,
    }
    with Kafka(tmp_path / "kafka", overrides=overrides) as kafka:
        settings = kafka.secured(ClusterSettings(kafka_cert=own))
        with closing(KafkaTopics(settings)) as topics:
            topics.admin.create({"articles": (1, {})})
            topics.publish({"articles": [record("one")]})
            for wrong in ({"kafka_cert": None}, {"kafka_ca": trusted}):
                with pytest.raises(UnavailableError, match="TLS options"):
                    KafkaTopics(replace(settings, **wrong)).publish({"articles": [record("two")]})
            assert [value["id"] for value in values(topics, "articles")] == ["one"]


@pytest.mark.services
@pytest.mark.slow
def test_a_program_that_leaves_a_subscription_open_still_exits(topics, cluster_settings):
    topics.publish({"articles": [record("a")]})
    where = {"kafka": cluster_settings.kafka, "prefix": cluster_settings.prefix}
    script = f"import newsvec; news = newsvec.subscribe('articles', **{where}); next(news)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
