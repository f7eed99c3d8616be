"""HTTP requests to GDELT's feed: one address, its mirrors, and the three ways a request fails."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

import httpx

from newsvec.errors import InputError
from newsvec.streams.inputs.http import REQUEST_ERRORS, USER_AGENT, cause_of, checking_environment

SILENCE_SECONDS = 30.0
CONNECT_SECONDS = 10.0
# A server that trickles is never silent, so a download must also keep up this pace.
MIN_BYTES_A_SECOND = 4_096
_MAX_RETRY_AFTER_SECONDS = 300.0

T = TypeVar("T")

_SEPARATOR = re.compile(r"[,\s]+(?=https?://)", re.IGNORECASE)


class FetchError(Exception):
    """A file was not had. The message says why."""


class AbsentError(FetchError):
    """The server says that it has no such file."""


class DamagedError(FetchError):
    """What came is not the file."""


class OutageError(FetchError):
    """The server or the network failed, which says nothing about the file."""


class GdeltClient:
    """Downloads files from the feed's folder. Threads may share it.

    It follows redirects, verifies TLS, and takes proxies and certificates from the environment.

    Attributes:
        address: The folder's URL, without any password.
    """

    def __init__(self, feed: str) -> None:
        self._base = _folder_url(feed)
        self.address = str(self._base.copy_with(userinfo=b"", query=None))
        self._closed = threading.Event()
        self._quiet_until = 0.0
        with checking_environment():
            self._http = httpx.Client(
                headers={"User-Agent": USER_AGENT},
                follow_redirects=True,
                event_hooks={"request": [self._refuse_downgrade]},
            )

    def get(self, name: str, max_bytes: int, *, small: bool = False) -> bytes:
        """Return a file's bytes, from one request. Raises a FetchError.

        A `small` file is waited for no longer than a connection is.
        """
        self.pause(self._quiet_until - time.monotonic())
        url = self._base.copy_with(path=self._base.path + name)
        silence = min(SILENCE_SECONDS, CONNECT_SECONDS) if small else SILENCE_SECONDS
        timeout = httpx.Timeout(silence, connect=CONNECT_SECONDS)
        with self._naming_failure(), self._http.stream("GET", url, timeout=timeout) as response:
            self._check_status(response)
            return self._read(response, max_bytes, silence)

    def pause(self, seconds: float) -> None:
        """Wait. Raises OutageError as soon as the client is closed."""
        if self._closed.wait(max(seconds, 0)):
            raise OutageError("stopped")

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    @contextmanager
    def _naming_failure(self) -> Iterator[None]:
        try:
            yield
        except REQUEST_ERRORS as error:
            raise OutageError(cause_of(error)) from error

    def _refuse_downgrade(self, request: httpx.Request) -> None:
        if self._base.scheme == "https" and request.url.scheme != "https":
            raise OutageError("redirected from HTTPS to plain HTTP")

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (httpx.codes.NOT_FOUND, httpx.codes.GONE):
            raise AbsentError(f"HTTP {status}")
        if status != httpx.codes.OK:
            asked = response.headers.get("Retry-After", "")
            if asked.isdecimal():
                self._quiet_until = time.monotonic() + min(float(asked), _MAX_RETRY_AFTER_SECONDS)
            raise OutageError(f"HTTP {status}")

    def _read(self, response: httpx.Response, max_bytes: int, silence: float) -> bytes:
        chunks, size, started = [], 0, time.monotonic()
        for chunk in response.iter_bytes():
            self.pause(0)
            chunks.append(chunk)
            size += len(chunk)
            if size > max_bytes:
                raise DamagedError(f"larger than the limit of {max_bytes:,} bytes")
            if time.monotonic() - started > silence + size / MIN_BYTES_A_SECOND:
                raise OutageError("the download is too slow")
        return b"".join(chunks)


def _folder_url(feed: str) -> httpx.URL:
    try:
        url = httpx.URL(feed.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(
            "--feed must be the http:// or https:// address of the folder that holds "
            "lastupdate.txt. For files on disk, use `newsvec replay`."
        )
    return url.copy_with(path=url.path.removesuffix("lastupdate.txt").rstrip("/") + "/")


class Mirrors:
    """Copies of one feed. A cache in front of one can repeat a 404 for a file that another has.

    Args:
        addresses: Each may itself be a list, split by commas.
        rest_seconds: For so long after an outage, an address is asked only if no other answers.
    """

    def __init__(self, addresses: Sequence[str], rest_seconds: float) -> None:
        urls = [url for each in addresses or [""] for url in _SEPARATOR.split(each.strip(", "))]
        self.clients = list(map(GdeltClient, urls))
        self._rest_seconds = rest_seconds
        self._rests_until: dict[GdeltClient, float] = {}

    def fetch(
        self, get: Callable[[GdeltClient], T], is_enough: Callable[[T], bool] = lambda _: True
    ) -> list[T]:
        """Return what `get` makes of each address that works, up to the first that is enough.

        Raises:
            FetchError: None works. It is an OutageError only if none said anything of the file.
        """
        resting = {each for each in self.clients if self._rests_until.get(each, 0) > monotonic()}
        results: list[T] = []
        errors: dict[GdeltClient, FetchError] = {}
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

    def _causes(self, errors: dict[GdeltClient, FetchError]) -> str:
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


def _kind(errors: dict[GdeltClient, FetchError]) -> type[FetchError]:
    kinds = set(map(type, errors.values()))
    return next((kind for kind in (DamagedError, AbsentError) if kind in kinds), OutageError)
