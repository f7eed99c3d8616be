"""RSS documents, and a server of them on loopback."""

import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

from newsvec.models.article import stable_id


def item(key, time=None, title=None):
    date = f"<pubDate>{time:%a, %d %b %Y %H:%M:%S} GMT</pubDate>" if time else ""
    title = escape(title or f"Headline {key}")
    return f"<item><title>{title}</title><link>https://gazette.example/{key}</link>{date}</item>"


def rss(*items, head='<?xml version="1.0"?>', encoding="utf-8"):
    body = "\n".join(items)
    text = f'{head}<rss version="2.0"><channel><title>Gazette</title>\n{body}</channel></rss>'
    return text.encode(encoding)


class FeedServer(ThreadingHTTPServer):
    """Answers each path of `answers` with its bytes and an ETag, or by calling its function.

    Attributes:
        requests: The headers of each request, by path.
    """

    request_queue_size = 256

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.answers, self.requests, self.closed = {}, defaultdict(list), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def add(self, path, answer):
        self.answers[path] = answer
        return self.url + path


def reply(status, body=b"", **headers):
    """Return an answer for `FeedServer`. Underscores in a header's name stand for hyphens."""

    def answer(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path].append(self.headers)
        answer = self.server.answers.get(self.path, reply(404))
        if isinstance(answer, bytes):
            tag = f'"{stable_id(repr(answer))}"'
            is_same = self.headers["If-None-Match"] == tag
            answer = reply(304) if is_same else reply(200, answer, ETag=tag)
        with suppress(ConnectionError):
            answer(self)

    def log_message(self, *_):
        pass
