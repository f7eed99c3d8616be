"""A feed on loopback that fails in each of the ways that GDELT's does.

with FaultyFeed() as feed:
    feed.publish({"20240305120000.gkg.csv.zip": data})  # files become the newest slot
    feed.fail("*.gkg.*", "reset", times=2)  # then it is served as usual
    GdeltSource(SourceSettings(feed=(feed.url,)))
"""

import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.gdelt_rows import zipped

# These change the body and answer 200.
DAMAGE = {
    "html": lambda data: b"<!doctype html><html><body>Please try again later</body></html>",
    "cut-off": lambda data: data[: len(data) // 2],
    "no-bytes": lambda data: b"",
    "empty-zip": lambda data: b"PK\x05\x06" + bytes(18),
    "html-in-zip": lambda data: zipped(b"<html>Please try again later</html>"),
    "flipped-bit": lambda data: _flipped(data, 34 + sum(struct.unpack("<26xHH", data[:30]))),
}
# These break the exchange. "stall" and "trickle" last until the client gives up.
OUTAGES = ("429", "500", "503", "reset", "hang-up", "stall", "trickle")


def _flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@dataclass
class _Rule:
    pattern: str
    fault: str
    times: float


class FaultyFeed:
    """Serves `files`, a dict from name to bytes or Path, in any folder but /moved/.

    A fault is a key of DAMAGE, one of OUTAGES, or any HTTP status such as "404".
    `requests` holds the name of each file asked for, and `headers` the last request's.
    """

    def __init__(self, port=0, tls=None):
        self.files = {}
        self.requests = []
        self.headers = {}
        self.retry_after = None
        self._rules = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.feed = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = self.moved_to = f"{self.origin}/gdeltv2/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def publish(self, files):
        """Add one slot of one feed, and list it as the newest."""
        self.files.update(files)
        name = "lastupdate-translation.txt" if ".translation." in min(files) else "lastupdate.txt"
        contents = {name: self._content(name) for name in files}
        self.files[name] = "".join(
            f"{len(data)} {md5(data).hexdigest()} http://feed.invalid/gdeltv2/{name}\n"
            for name, data in contents.items()
        ).encode()

    def fail(self, pattern, fault, times=float("inf")):
        """Answer the next requests for names that match a glob with a fault."""
        with self._lock:
            self._rules.append(_Rule(pattern, fault, times))

    def mend(self, pattern=None):
        """End the faults that were set with this pattern, or all."""
        with self._lock:
            self._rules = [rule for rule in self._rules if pattern not in (None, rule.pattern)]

    def _content(self, name):
        content = self.files.get(name)
        return content.read_bytes() if isinstance(content, Path) else content

    def _take_fault(self, name):
        with self._lock:
            self.requests.append(name)
            self._rules = [rule for rule in self._rules if rule.times > 0]
            for rule in self._rules:
                if fnmatchcase(name, rule.pattern):
                    rule.times -= 1
                    return rule.fault
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients are killed, and give up
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        feed, name = self.server.feed, self.path.rpartition("/")[2]
        if self.path.startswith("/moved/"):
            return self._send(301, Location=feed.moved_to + name)
        feed.headers = dict(self.headers)
        fault, data = feed._take_fault(name), feed._content(name)
        if fault and fault.isdigit():
            return self._send(int(fault), **{"Retry-After": feed.retry_after})
        if fault in OUTAGES:
            return self._break(fault, data or b"")
        if data is None:
            return self._send(404)
        return self._send(200, DAMAGE[fault](data) if fault else data)

    def _send(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _break(self, fault, data):
        closed = self.server.feed._closed
        self.close_connection = True
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == "hang-up":
            self._send(200, data[: len(data) // 2], length=len(data) + 1)
        elif fault == "stall":
            self.rfile.read(1)
        else:
            self._send(200, length=1 << 20)
            while not closed.wait(0.02):
                self.wfile.write(b" ")
