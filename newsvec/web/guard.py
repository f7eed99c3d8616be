"""Decides who is answered, and tells browsers what a page may do."""

import os
import secrets
from base64 import b64decode
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from newsvec.errors import InputError
from newsvec.settings import ServerSettings

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
OPEN_PATH = "/healthz"
LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")


def token_of(settings: ServerSettings) -> bytes | None:
    """Return the token without the white space that a file adds, or None if none was given.

    Raises:
        InputError: One was given, but it is empty or cannot be sent in a header.
    """
    # Click reads an empty variable as one that is not set.
    if settings.token is None and os.environ.get("NEWSVEC_TOKEN") != "":
        return None
    token = os.fsencode(settings.token or "").removeprefix(BOM_UTF8).strip()
    if not token:
        raise InputError(
            "The token is empty. Set NEWSVEC_TOKEN or --token to a secret, or leave both unset."
        )
    if min(token) < ord(" "):
        raise InputError("The token has a line break or a control character. Give one line.")
    return token


@dataclass
class Guard:
    """ASGI middleware. `/healthz` is open to all, since probes carry no token."""

    app: ASGIApp
    settings: ServerSettings
    token: bytes | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        guarded = scope["type"] == "http" and scope["path"] != OPEN_PATH
        refusal = self._refusal(Headers(scope=scope)) if guarded else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        if self.token:
            if secrets.compare_digest(_credential(headers).strip(), self.token):
                return None
            detail = "Give the token as `Authorization: Bearer TOKEN`, or as the password."
            challenge = {"WWW-Authenticate": 'Basic realm="newsvec", charset="UTF-8"'}
            return JSONResponse({"detail": detail}, 401, challenge)
        # Any site can point its own name at 127.0.0.1, and then read what is there (DNS rebinding).
        if self.settings.public or self._is_local(headers.get("host", "").lower()):
            return None
        detail = "This server answers only as localhost. For other names, use --token or --public."
        return JSONResponse({"detail": detail}, 403)

    def _is_local(self, host: str) -> bool:
        name, _, port = host.rpartition(":")
        return (name if port.isdigit() else host) in (*LOCAL_NAMES, self.settings.host.lower())


def _credential(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return b""
