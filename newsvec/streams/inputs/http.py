"""What the sources' HTTP clients share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import httpx

from newsvec.errors import InputError

USER_AGENT = f"newsvec/{version('newsvec')}"
REQUEST_ERRORS = (httpx.HTTPError, httpx.InvalidURL, UnicodeError)


@contextmanager
def checking_environment() -> Iterator[None]:
    """Raise an InputError if a client cannot be made with the environment's settings."""
    try:
        yield
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        raise InputError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; SOCKS needs httpx[socks]."
        ) from error


def cause_of(error: Exception) -> str:
    """Return "connection refused" for "[Errno 111] Connection refused"."""
    if isinstance(error, httpx.TimeoutException):
        return "timed out"
    words = re.sub(r"^\[Errno -?\d+\] (.)", lambda found: found[1].lower(), str(error))
    return words.rstrip(".") or type(error).__name__
