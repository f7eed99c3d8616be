"""Apprise, kept from saying anything of an address: its logs and its errors can quote one."""

import logging
import re
from functools import lru_cache

from apprise import Apprise, NotifyBase, NotifyFormat, OverflowMode

_SECONDS_A_TRY = 60
_STATUS = re.compile(r"error=([1-5]\d\d)\b")

for _library in map(logging.getLogger, ("apprise", "urllib3")):
    _library.addHandler(logging.NullHandler())
    _library.propagate = False


@lru_cache(1 << 12)
def _service(address: str) -> NotifyBase | None:
    service = Apprise.instantiate(address)
    if service is not None and service.overflow_mode == OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.SPLIT  # a service would refuse a long digest for ever
    return service


def service_name(address: str) -> str | None:
    """Return the name of an address's service, or None if Apprise cannot use the address."""
    service = _service(address)
    return None if service is None else str(service.service_name)


def send(address: str, title: str, body: str) -> str | None:
    """Try once to send plain text. Return None if it was taken, or else the cause in safe words."""
    sender = Apprise(_service(address))
    with sender.notify(
        body, title, body_format=NotifyFormat.TEXT, timeout=_SECONDS_A_TRY
    ) as result:
        if result:
            return None
        said = " ".join(entry.message for entry in result.logs())
        if status := _STATUS.search(said):
            return f"it answers with status {status[1]}"
        is_silent = result.timeout_count or "connection error" in said.lower()
    return "it cannot be reached, or refuses the login" if is_silent else "it refuses the message"
