"""How to reach Kafka: addresses, TLS and SASL, names, and what its errors mean."""

import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import structlog
from kafka import errors

from newsvec.errors import InputError, NewsvecError, RefusedError, UnavailableError
from newsvec.settings import ClusterSettings

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?")
_PREFIX = re.compile(r"[A-Za-z0-9._-]{1,100}")

# Waiting does not mend these.
_REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.InvalidTopicError,
)

log = structlog.wrap_logger(logging.getLogger(__name__))


class Brokers:
    """The checked Kafka settings of one deployment.

    Raises:
        InputError: A setting cannot be used.
    """

    def __init__(self, settings: ClusterSettings) -> None:
        self.settings = settings
        self.addresses = [address.strip() for address in (settings.kafka or "").split(",")]
        if not all(map(_ADDRESS.fullmatch, self.addresses)):
            raise InputError("--kafka must look like HOST:PORT, or HOST:PORT,HOST:PORT.")
        if not _PREFIX.fullmatch(settings.prefix):
            raise InputError("--prefix takes up to 100 letters, digits, dots, dashes and _.")
        if bool(settings.kafka_username) != bool(settings.kafka_password):
            raise InputError("Give --kafka-username and --kafka-password together.")
        self.tls = _tls_context(settings)
        transport = "SSL" if self.tls else "PLAINTEXT"
        self._protocol = f"SASL_{transport}" if settings.kafka_username else transport

    def name(self, name: str) -> str:
        """Return what Kafka calls one of the deployment's topics or groups."""
        return f"{self.settings.prefix}.{name}"

    def client_options(self) -> dict[str, Any]:
        """Return the arguments that all of kafka-python's clients take."""
        settings = self.settings
        options = {
            "bootstrap_servers": self.addresses,
            "client_id": "newsvec",
            "bootstrap_timeout_ms": 10_000,
            "reconnect_backoff_max_ms": 1_000,
            "security_protocol": self._protocol,
            "ssl_context": self.tls,
        }
        if settings.kafka_username:
            options |= {
                "sasl_mechanism": settings.kafka_mechanism,
                "sasl_plain_username": settings.kafka_username,
                "sasl_plain_password": settings.kafka_password,
            }
        return options

    def librdkafka_options(self) -> dict[str, Any]:
        """Return the same for librdkafka. It has its own OpenSSL, so is told of Python's CAs."""
        settings, system = self.settings, ssl.get_default_verify_paths()
        options = {
            "bootstrap.servers": ",".join(self.addresses),
            "client.id": "newsvec",
            "reconnect.backoff.max.ms": 1_000,
            "security.protocol": self._protocol,
            "ssl.ca.location": settings.kafka_ca or system.cafile or system.capath,
            "ssl.certificate.location": settings.kafka_cert,
            "ssl.key.location": settings.kafka_cert,
            "sasl.mechanism": settings.kafka_mechanism,
            "sasl.username": settings.kafka_username,
            "sasl.password": settings.kafka_password,
        }
        return {name: str(value) for name, value in options.items() if value}

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Raise `error` in place of any of kafka-python's."""
        try:
            yield
        except errors.KafkaError as error:
            raise self.error(str(error), refused=isinstance(error, _REFUSALS)) from None

    def error(self, cause: str, *, refused: bool) -> NewsvecError:
        """Return `RefusedError` if waiting is no use, and otherwise `UnavailableError`."""
        if refused:
            return RefusedError(
                f"Kafka refused: {cause}. Check the --kafka-* options, and the user's rights."
            )
        return UnavailableError(
            f"Cannot reach Kafka at {self.settings.kafka}. "
            f"Check that it is up, and the TLS options and SASL login: {cause}"
        )


@contextmanager
def unless_refused(purpose: str) -> Iterator[None]:
    """Go on, with a warning, without something that Kafka's access rules or policies forbid."""
    try:
        yield
    except RefusedError as error:
        _warn_once(purpose, str(error))


@lru_cache(maxsize=32)
def _warn_once(purpose: str, why: str) -> None:
    log.warning(f"could not {purpose}", why=why)


def _tls_context(settings: ClusterSettings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca or settings.kafka_cert):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_cert:
            context.load_cert_chain(settings.kafka_cert)
    except OSError as error:
        raise InputError(f"--kafka-ca or --kafka-cert is not a usable PEM file: {error}") from None
    return context
