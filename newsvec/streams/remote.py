"""Follows a topic through another machine's HTTP API, and keeps a group's place on this one."""

import logging
import os
import time
from collections.abc import Generator
from pathlib import Path

import httpx
import msgspec
import structlog
from platformdirs import user_state_path

from newsvec.errors import FellBehindError, InputError, StorageError, UnavailableError
from newsvec.models.article import stable_id
from newsvec.streams.storage.store import pack, unpack
from newsvec.streams.storage.topics import fingerprint

CURSOR_HEADER = "Newsvec-Cursor"
REWOUND_HEADER = "Newsvec-Rewound"

_PAGE_RECORDS = 4_000
_WAIT_SECONDS = 25
_RETRY_SECONDS = 1.0
_SAVE_SECONDS = 1.0

# Through `logging`, so that warnings never land in a subscriber's standard output.
log = structlog.wrap_logger(logging.getLogger(__name__))


class _Place(msgspec.Struct):
    """A server's cursor, and the fingerprints of the records after it that are already handled."""

    cursor: str = ""
    handled: set[int] = set()


class RemoteTopic:
    """One topic of the server at `url`.

    Raises:
        InputError: The URL is not one.
    """

    def __init__(self, url: str, topic: str, token: str | None = None) -> None:
        try:
            server = httpx.URL(url.rstrip("/") + "/")
        except httpx.InvalidURL:
            server = httpx.URL()
        if server.scheme not in ("http", "https") or not server.host:
            raise InputError("url= must look like http://HOST:PORT, or https://HOST.")
        self._url = server.join(f"api/records/{topic}")
        self._name = str(self._url.copy_with(userinfo=b""))  # without any password
        self._headers = {b"Authorization": f"Bearer {token.strip()}".encode()} if token else {}

    def values(self, group: str | None, *, follow: bool) -> Generator[bytes, None, None]:
        """Yield records as JSON. One counts as handled when the next is asked for."""
        groups = user_state_path("newsvec") / "groups"
        file = groups / stable_id(repr((self._name, group))) if group else None
        place, saved_at = _load(file), time.monotonic()
        try:
            with httpx.Client(headers=self._headers, timeout=3 * _WAIT_SECONDS) as client:
                while True:
                    response = self._page(client, place.cursor, follow)
                    values = response.content.split(b"\n")[:-1]
                    for value in values:
                        if (mark := fingerprint(value)) not in place.handled:
                            yield value
                            place.handled.add(mark)
                        if time.monotonic() - saved_at > _SAVE_SECONDS:
                            _save(file, place)
                            saved_at = time.monotonic()
                    place = _Place(response.headers[CURSOR_HEADER])
                    _save(file, place)
                    if not (values or follow):
                        return
        finally:
            _save(file, place)

    def _page(self, client: httpx.Client, cursor: str, follow: bool) -> httpx.Response:
        """Ask for the next records. A subscriber that follows waits out any outage."""
        has_warned = False
        while True:
            try:
                return self._request(client, cursor, _WAIT_SECONDS if follow else 0)
            except UnavailableError as error:
                if not follow:
                    raise
                if not has_warned:
                    log.warning("waiting", why=str(error))
                has_warned = True
                time.sleep(_RETRY_SECONDS)

    def _request(self, client: httpx.Client, cursor: str, wait: int) -> httpx.Response:
        query: dict[str, str | int] = {"cursor": cursor, "wait": wait, "limit": _PAGE_RECORDS}
        try:
            response = client.get(self._url, params=query)
        except httpx.RequestError as error:
            raise UnavailableError(f"Cannot reach {self._name}: {error}") from None
        if response.is_success and CURSOR_HEADER in response.headers:
            if REWOUND_HEADER in response.headers:
                log.warning("records that were read are gone, so this reads from the oldest again")
            return response
        status = response.status_code
        problem = f"{self._name} answered {status}: {' '.join(response.text[:300].split())}"
        if status == httpx.codes.GONE:
            raise FellBehindError(problem)
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise UnavailableError(problem)
        raise InputError(f"{problem} Check url= and token=.")


def _load(file: Path | None) -> _Place:
    if file is None or not file.exists():
        return _Place()
    return unpack(file.read_bytes(), _Place, f"The group's position in {file}")


def _save(file: Path | None, place: _Place) -> None:
    if file is None:
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with (partial := file.with_suffix(".partial")).open("wb") as out:
            out.write(pack(place))
            out.flush()
            os.fsync(out)
        partial.replace(file)
    except OSError as error:
        raise StorageError(
            f"Cannot keep the group's position in {file.parent}: {error.strerror}. "
            "Set XDG_STATE_HOME to a folder that can be written."
        ) from error
