"""Real Apache Kafka and real Redis, on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
import redis
import trustme
from cryptography.hazmat.primitives import serialization
from filelock import FileLock
from xxhash import xxh3_64_hexdigest

POM = Path(__file__).with_name("kafka-pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "newsvec"
USERNAME, PASSWORD = "tester", "made-up-secret"
GROUPS = {"offsets.topic.replication.factor": 3, "offsets.topic.num.partitions": 3}
"""For three brokers, which replicate their groups as by default."""


class MissingServiceError(Exception):
    """This machine cannot run the service."""


def running(kind, folder):
    """Be a fixture's body. Without the service it skips, but in CI it fails."""
    try:
        with kind(folder) as server:
            yield server
    except MissingServiceError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=180):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return value


def program(name):
    if path := shutil.which(name):
        return path
    raise MissingServiceError(f"{name} is not installed")


def kafka_jars():
    """Return the folder of the broker's jars, which Maven fetches the first time."""
    jars = CACHE / f"kafka-{xxh3_64_hexdigest(POM.read_bytes())}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(jars.with_suffix(".lock")):
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            maven = subprocess.run(
                [program("mvn"), "-q", "-B", "-f", POM, *goal], capture_output=True, text=True
            )
            if maven.returncode:
                raise MissingServiceError(f"Maven could not fetch Kafka: {maven.stdout[:500]}")
            partial.rename(jars)
    return jars


class Server:
    """A process that keeps its port and its data when it is stopped and started again."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.process = None

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log)
        try:
            wait_until(lambda: self.process.poll() is not None or self.ready(), self.log)
        except BaseException:
            self.stop()
            raise
        if self.process.poll() is not None:
            raise RuntimeError(f"the server did not start:\n{self.log.read_text()[-3000:]}")

    def stop(self):
        """End it as a crash would."""
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Redis(Server):
    """Redis with a password and an append-only file."""

    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}"

    def command(self):
        options = {"bind": "127.0.0.1", "port": self.port, "dir": self.folder, "save": ""}
        options |= {"appendonly": "yes", "requirepass": PASSWORD}
        pairs = [(f"--{name}", str(value)) for name, value in options.items()]
        return [program("redis-server"), *(word for pair in pairs for word in pair)]

    def ready(self):
        return "Ready to accept connections" in self.log.read_text()

    def client(self):
        return redis.Redis.from_url(self.url)


class Kafka(Server):
    """One KRaft node: plain at `address`, and with TLS and SASL at `secure_address`.

    Args:
        joins: The node whose cluster this one is a further broker of.
        overrides: Further properties.
    """

    def __init__(self, folder, node=1, joins=None, overrides=None):
        super().__init__(folder)
        self.node, self._joins = node, joins
        self.controller = joins.controller if joins else f"127.0.0.1:{free_port()}"
        self.address = f"127.0.0.1:{self.port}"
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.ca_file = self.folder / "ca.pem"
        frugal = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java = [program("java"), *frugal, "-cp", f"{kafka_jars()}/*"]
        self._properties = self.folder / "server.properties"
        settings = self._settings() | (overrides or {})
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        self.format()

    def format(self):
        """Give it an empty disk."""
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        storage = ["kafka.tools.StorageTool", "format", "-t", "newsvec-test-cluster-A"]
        subprocess.run(
            [*self._java, *storage, "-c", self._properties], check=True, capture_output=True
        )

    def secured(self, settings):
        """The same deployment, reached over TLS and SASL."""
        login = {"kafka_username": USERNAME, "kafka_password": PASSWORD}
        return replace(settings, kafka=self.secure_address, kafka_ca=self.ca_file, **login)

    def command(self):
        return [*self._java, "kafka.Kafka", self._properties]

    def ready(self):
        return "Kafka Server started" in self.log.read_text()

    def _settings(self):
        authority, keystore = trustme.CA(), self.folder / "broker.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1")
        keystore.write_bytes(_pkcs8(certificate) + certificate.cert_chain_pems[0].bytes())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        return {
            "process.roles": "broker" if self._joins else "broker,controller",
            "node.id": self.node,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "listeners": listeners
            if self._joins
            else f"{listeners},CONTROLLER://{self.controller}",
            "advertised.listeners": listeners,
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # A killed broker may register again only when its old session has run out.
            "broker.session.timeout.ms": 6000,
            "broker.heartbeat.interval.ms": 500,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{login} user_{USERNAME}="{PASSWORD}";'
            ),
        }


def _pkcs8(certificate):
    """Return the certificate's private key in the one form that Kafka reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
