"""A small deployment that is really served, and a real browser to look at it."""

import os
import shutil
import ssl
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import httpx
import pytest
import trustme

from newsvec.cli.inbox import submitting
from newsvec.settings import ServerSettings
from newsvec.streams.slot import Event, slot_of
from newsvec.streams.storage.folder import mark_generated, read_folder
from newsvec.web.server import serving
from tests.support.news import article, publish, slot
from tests.support.services import Server, program

MARKUP = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script> & \x1b[2J ]]>'
ARABIC = "افتتاح جسر جديد في المدينة!"

_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def this_slot():
    return slot_of(datetime.now(UTC))


def first_slot(time):
    """One story from three sites and a reprint, and four articles that stand alone."""
    flood = {
        "persons": ("Orla Venn", "Tomas Quill"),
        "organizations": ("Marrowby Coastguard",),
        "locations": ("Marrowby, Elovia",),
        "countries": ("GM",),
        "themes": ("NATURAL_DISASTER_FLOOD",),
        "language": "eng",
        "events": (7,),
    }
    titles = {
        "one.example": "Floods close Marrowby harbour as river bursts its banks",
        "two.example": "Marrowby harbour shut by floods after river bursts banks",
        "three.example": "River floods force closure of Marrowby harbour, says coastguard",
        "copy.example": "Floods close Marrowby harbour as river bursts its banks",
    }
    hostile = article(MARKUP, "evil.example", time, persons=("<b>Bold</b> Name",))
    hostile.url = "javascript:window.hacked=1"
    return slot(
        *(article(title, source, time, **flood) for source, title in titles.items()),
        article("Pellam elects Ines Dray as mayor", "vote.example", time, persons=("Ines Dray",)),
        article("Le musée de Brelle rouvre ses portes", "art.example", time, language="fra"),
        article(ARABIC, "jisr.example", time, language="ara"),
        hostile,
        events=[Event(id=7, actors=("COASTGUARD", "VILLAGER"), action="073", place="Marrowby")],
    )


def later_slot(time):
    return slot(article("Comet Zarvex visible tonight over Dunmere", "sky.example", time))


class Served:
    """A data folder, and a server that can be stopped and started again at the same address."""

    def __init__(self, path, *slots, healthy=lambda: True, generated=False, **settings):
        self.path, self._settings, self._stack = path, {"port": 0} | settings, ExitStack()
        self._healthy = healthy
        if slots or not path.exists():
            publish(path, slots)
        if generated:
            mark_generated(path)

    def __enter__(self):
        folder = self._stack.enter_context(read_folder(self.path))
        submit = self._stack.enter_context(submitting(folder))
        server = serving(folder, ServerSettings(**self._settings), self._healthy, submit)
        self.url = self._stack.enter_context(server)
        self._settings["port"] = httpx.URL(self.url).port
        client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.client = self._stack.enter_context(client)
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def get(self, path, **query):
        return self.client.get(path, params=query).raise_for_status().json()

    def caught_up(self):
        """Return once the server has read all that is published, and has stories."""
        while self.get("/api/status")["behind"] or not self.get("/api/stories")["stories"]:
            time.sleep(0.05)
        return self

    def wait_for(self, articles):
        """Return once the server has read all that is published, which is this many articles."""
        for _ in range(1200):
            read = len(self.get("/api/articles", limit=100)["articles"])
            if read == articles and not self.get("/api/status")["behind"]:
                return self
            time.sleep(0.05)
        pytest.fail(f"the server never had {articles} articles")


class Nginx(Server):
    """nginx with TLS, in front of `upstream`. `directives` go in its one location."""

    def __init__(self, folder, upstream, directives=""):
        super().__init__(folder)
        self.url = f"https://127.0.0.1:{self.port}/"
        authority, self.tls = trustme.CA(), ssl.create_default_context()
        authority.configure_trust(self.tls)
        pem = self.folder / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate {pem}; ssl_certificate_key {pem};
                    location / {{ proxy_pass {upstream.rstrip("/")}; {directives} }}
                }}
            }}""")

    def command(self):
        nginx = shutil.which("nginx", path="/usr/sbin") or program("nginx")
        return [nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def ready(self):
        return (self.folder / "nginx.pid").exists()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_CHROMIUM_FLAGS)
