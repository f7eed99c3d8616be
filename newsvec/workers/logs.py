"""Structured logs on standard error: readable at a terminal, and JSON Lines elsewhere."""

import logging
import sys
from typing import Any

import structlog

from newsvec.streams.records import SlotRecord

_REPEAT_SECONDS = 30


class _Stderr(logging.Handler):
    """Looks up `sys.stderr` for each line, because a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


class _RateLimit(logging.Filter):
    """Drops repeats of the warnings that workers and Kafka's clients log during an outage."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[tuple[str, object], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        key: tuple[str, object]
        if record.name.startswith(("kafka", "aiokafka")):
            key = record.pathname, record.lineno
        elif isinstance(record.msg, dict) and record.msg.get("event") == "waiting":
            key = "waiting", record.msg["why"].partition(":")[0]
        else:
            return True
        if record.created < self._logged_at.get(key, 0) + _REPEAT_SECONDS:
            return False
        self._logged_at[key] = record.created
        return True


def configure_logs() -> None:
    """Send newsvec's log, and its libraries' warnings, through one formatter."""
    shared: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%SZ"),
    ]
    render: list[Any] = (
        # Values are shown by `repr`, which escapes the terminal's control characters.
        [
            structlog.dev.ConsoleRenderer(
                colors=False,
                repr_native_str=True,
                pad_event_to=0,
                exception_formatter=structlog.dev.plain_traceback,
            )
        ]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = _Stderr()
    handler.addFilter(_RateLimit())
    handler.setFormatter(
        formatter(foreign_pre_chain=shared, processors=[formatter.remove_processors_meta, *render])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("kafka.net.selector").setLevel(logging.ERROR)  # it warns of any busy moment
    logging.getLogger("kafka.admin").setLevel(logging.ERROR)  # it warns of Faust's group metadata
    logging.getLogger("newsvec").setLevel(logging.INFO)
    structlog.configure(
        processors=[*shared, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def log_slot(record: SlotRecord) -> None:
    """Say that a slot is published."""
    structlog.get_logger(__name__).info("slot", id=record.id, status=record.status, **record.counts)
