"""Watchlists, news for them, and real receivers on loopback."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from newsvec.alerts.watchlists import Watchlists
from newsvec.streams.slot import slot_of
from tests.support.news import article, slot
from tests.support.services import free_port

SECRET = "hunter2-s3cret"
RECALL = [
    "Example Motors recalls 400,000 cars over faulty brakes",
    "Faulty brakes force Example Motors to recall 400,000 cars",
    "Example Motors orders recall of 400,000 cars with brake fault",
]
STRIKE = [
    "Dockers at Pellam Shipping strike over pay and pensions",
    "Pellam Shipping dockers begin strike in pay and pensions dispute",
]


def watchlists(folder, text, *, sends=True):
    path = folder / "watch.toml"
    path.write_text(text)
    return Watchlists(path, sends=sends)


def breaking(headlines, time=None):
    """A slot of the present, in which each headline is another site's."""
    time = time or slot_of(datetime.now(UTC))
    return slot(*(article(each, f"site{n}.example", time) for n, each in enumerate(headlines)))


def as_json(headlines):
    """The articles of `breaking`, as they are posted or written in a file."""
    fields = ("url", "title", "time")
    return [{key: str(getattr(a, key)) for key in fields} for a in breaking(headlines).articles]


class Webhook:
    """Answers with `status`, and keeps what it accepted. While `hangs`, it does not answer."""

    def __init__(self):
        self.status, self.received, self.tries = 200, [], 0
        self.answers = threading.Event()
        self.answers.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.tries += 1
                hook.answers.wait()
                status = 400 if "refuse this" in body["message"] else hook.status
                if status == 200:
                    hook.received.append(body)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"json://me:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"

    @property
    def titles(self):
        return [each["title"] for each in self.received]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers.set()
        self._server.shutdown()
        self._server.server_close()


class Mailbox:
    """An SMTP server, which listens only within `open`."""

    def __init__(self):
        self._port, self.received, self.recipients = free_port(), [], []
        self.address = f"mailto://127.0.0.1:{self._port}?from=news@one.example&to=me@one.example"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.recipients += envelope.rcpt_tos
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @contextmanager
    def open(self):
        controller = Controller(self, "127.0.0.1", self._port, server_hostname="localhost")
        controller.start()
        try:
            yield self
        finally:
            controller.stop()
