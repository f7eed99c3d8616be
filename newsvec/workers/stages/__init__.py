"""The four stages. Each takes a batch and returns records, and knows no transport.

A stage with state reads it from a `Store` when it is built, and never writes to it. Its
`changes()` gives what the runtime must commit, after the records are safely published.
"""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]


def utc_now() -> datetime:
    """Read the wall clock."""
    return datetime.now(UTC)
