"""Structured logs on standard error: readable at a terminal, and JSON Lines elsewhere."""

import logging
import sys
from typing import Any

import structlog


class _Stderr(logging.Handler):
    """Looks standard error up for each line, because a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def configure_logs() -> None:
    """Send newsvec's log, and its libraries' warnings, through one formatter."""
    shared: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="%Y-%m-%dT%H:%M:%SZ"),
    ]
    render: list[Any] = (
        # Values are shown by `repr`, so a stranger's text cannot steer the terminal.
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
    handler.setFormatter(
        formatter(foreign_pre_chain=shared, processors=[formatter.remove_processors_meta, *render])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for part in ("transport", "connection", "selector"):  # kafka.net.manager says what matters
        logging.getLogger(f"kafka.net.{part}").setLevel(logging.CRITICAL)
    logging.getLogger("newsvec").setLevel(logging.INFO)
    structlog.configure(
        processors=[*shared, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
