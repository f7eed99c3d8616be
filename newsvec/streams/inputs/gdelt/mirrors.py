"""The feed's addresses, which are tried in order for each file."""

import re
from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeVar

from newsvec.streams.inputs.gdelt.client import (
    AbsentError,
    DamagedError,
    FeedClient,
    FetchError,
    OutageError,
)

T = TypeVar("T")

_SEPARATOR = re.compile(r"[,\s]+(?=https?://)", re.IGNORECASE)


class Mirrors:
    """Copies of one feed. A cache in front of one can repeat a 404 for a file that another has.

    Args:
        addresses: Each may itself be a list, split by commas.
        rest_seconds: For so long after an outage, an address is asked only if no other answers.
    """

    def __init__(self, addresses: Sequence[str], rest_seconds: float) -> None:
        urls = [url for each in addresses or [""] for url in _SEPARATOR.split(each.strip(", "))]
        self.clients = list(map(FeedClient, urls))
        self._rest_seconds = rest_seconds
        self._rests_until: dict[FeedClient, float] = {}

    def fetch(
        self, get: Callable[[FeedClient], T], is_enough: Callable[[T], bool] = lambda _: True
    ) -> list[T]:
        """Return what `get` makes of each address that works, up to the first that is enough.

        Raises:
            FetchError: None works. It is an OutageError only if none said anything of the file.
        """
        resting = {each for each in self.clients if self._rests_until.get(each, 0) > monotonic()}
        results: list[T] = []
        errors: dict[FeedClient, FetchError] = {}
        for client in sorted(self.clients, key=resting.__contains__):
            if client in resting and (results or _kind(errors) is not OutageError):
                break
            try:
                results.append(get(client))
            except FetchError as error:
                errors[client] = type(error)(str(error))  # its traceback keeps the file in memory
                if isinstance(error, OutageError):
                    self._rests_until[client] = monotonic() + self._rest_seconds
            else:
                self._rests_until.pop(client, None)
                if is_enough(results[-1]):
                    break
        if not results:
            raise _kind(errors)(self._causes(errors))
        return results

    def _causes(self, errors: dict[FeedClient, FetchError]) -> str:
        causes = {each.address: str(errors[each]) for each in self.clients if each in errors}
        if len(set(causes.values())) == 1:
            return causes.popitem()[1]
        return "; ".join(f"{cause} at {address}" for address, cause in causes.items())

    def pause(self, seconds: float) -> None:
        """Wait. Raises OutageError as soon as this is closed."""
        self.clients[0].pause(seconds)

    def close(self) -> None:
        for client in self.clients:
            client.close()


def _kind(errors: dict[FeedClient, FetchError]) -> type[FetchError]:
    kinds = set(map(type, errors.values()))
    return next((kind for kind in (DamagedError, AbsentError) if kind in kinds), OutageError)
