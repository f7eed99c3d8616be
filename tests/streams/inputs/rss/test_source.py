import gzip
import socket
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import trustme
from structlog.testing import capture_logs

from newsvec.errors import InputError, NewsvecError
from newsvec.settings import SourceSettings
from newsvec.streams.inputs.rss import client
from newsvec.streams.inputs.rss.source import RssSource
from newsvec.streams.inputs.source import Context, HealthReport
from newsvec.streams.slot import SLOT_LENGTH, slot_of
from newsvec.streams.storage.store import pack, unpack
from tests.support.feeds import FeedServer, item, reply, rss

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def ago(span):
    return datetime.now(UTC).replace(microsecond=0) - span


class Follower:
    """Runs a source again and again on what it saved."""

    def __init__(self):
        self.saved, self.source = {}, None

    def load(self, key, kind):
        return unpack(self.saved[key], kind, key) if key in self.saved else None

    def start(self, *urls, **settings):
        if self.source:
            self.saved["health/rss"] = pack(HealthReport(self.source.health()["rss"], ago(DAY)))
        self.source = source = RssSource(SourceSettings(rss=urls, **settings))
        source.restore(self.load)
        context = Context(save=lambda key, value: self.saved.update({key: pack(value)}))
        return closing(source.slots(context))

    def once(self, *urls, **settings):
        with self.start(*urls, until_idle=True, **settings) as slots:
            return [slot for slot in slots if slot and (slot.articles or slot.rejects)]

    @property
    def health(self):
        return list(self.source.health()["rss"].endpoints.values())


@pytest.fixture
def follower():
    return Follower()


@pytest.fixture
def server():
    with FeedServer() as server:
        yield server


def keys(slots):
    return [article.url.rpartition("/")[2] for slot in slots for article in slot.articles]


def test_a_first_poll_keeps_old_items_dates_and_dates_the_rest_when_seen(follower, server):
    before, old, recent = ago(timedelta()), ago(40 * DAY), ago(HOUR / 2)
    unusable = {"none": None, "future": ago(-3 * DAY), "epoch": datetime.fromtimestamp(0, UTC)}
    items = [item("recent", recent), item("old", old), *map(item, unusable, unusable.values())]
    first, present = follower.once(server.add("/a", rss(*items, "<item><title>Hi</title></item>")))
    assert (first.origin, first.live, first.time, first.articles[0].time) == (
        "rss",
        True,
        slot_of(old),
        old,
    )
    assert (keys([present]), present.articles[0].time) == (["recent", *unusable], recent)
    assert all(before <= a.time < present.time + SLOT_LENGTH for a in present.articles[1:])
    assert [(r.file, r.reason) for r in present.rejects] == [
        (server.url + "/a", "the URL is missing")
    ]


def test_a_restart_asks_conditionally_and_gives_only_what_is_new(follower, server):
    url = server.add("/a", rss(item(1), item(2)))
    assert keys(follower.once(url)) == ["1", "2"]
    assert follower.once(url) == []
    assert [bool(headers["If-None-Match"]) for headers in server.requests["/a"]] == [False, True]
    assert (follower.health[0].title, follower.health[0].items) == ("Gazette", 2)
    server.add("/a", rss(item(3), item(1, title="Corrected")))
    assert keys(follower.once(url)) == ["3", "1"]
    server.add("/a", reply(200, rss(item(1), item(2)), Last_Modified="Tue, 05 Mar 2024 GMT"))
    assert follower.once(url) == follower.once(url) == []
    assert server.requests["/a"][-1]["If-Modified-Since"] == "Tue, 05 Mar 2024 GMT"


def test_a_cursor_is_saved_only_after_its_items_were_taken(follower, server):
    url = server.add("/a", rss(item(1, ago(DAY)), item(2)))
    with follower.start(url) as slots:
        next(filter(None, slots))
    assert keys(follower.once(url)) == ["1", "2"]


def test_an_item_that_a_watched_feed_lists_late_is_news_unless_it_is_days_old(follower, server):
    follower.once(url := server.add("/a", rss(item(1))))
    server.add("/a", rss(item(2, late := ago(5 * HOUR)), item(3, old := ago(90 * DAY))))
    backfill, slot = follower.once(url)
    assert (slot.articles[0].time, slot.time > ago(HOUR)) == (late, True)
    assert (backfill.articles[0].time, ago(2 * DAY) < backfill.time < ago(HOUR)) == (old, True)


def test_a_feed_that_joins_a_stream_leaves_out_its_archive_until_since_asks(follower, server):
    follower.saved["clocks"] = pack({"newest": {"english": ago(HOUR)}})
    url = server.add("/a", rss(*(item(days, ago(days * DAY)) for days in (2, 5, 9))))
    with capture_logs() as logs:
        assert keys(follower.once(url)) == ["2"]
    assert logs[0]["items"] == 2
    assert keys(follower.once(url, since=ago(6 * DAY))) == ["5"]


def test_an_archive_is_taken_in_few_slots(follower, server):
    items = [item(hours, ago(hours * HOUR)) for hours in range(2, 500)]
    slots = follower.once(server.add("/a", rss(*items)))
    assert (len(keys(slots)), len(slots) < 30) == (len(items), True)
    assert all(s.time <= a.time < s.time + DAY for s in slots for a in s.articles)


def trickle(start):
    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.closed.wait(0.05):
            handler.wfile.write(b"x")

    return answer


FAULTS = {
    "HTTP 500": reply(500),
    "HTTP 304": reply(304),
    "is a web page": b"<!DOCTYPE html><html><body>Sign in<br></body></html>",
    "is an OPML list": b'<opml><outline xmlUrl="/other"/></opml>',
    "is not an RSS": b"",
    "damaged or cut off": rss(item(1))[:-9],
    "answer is cut off": reply(200, b"<rss>", Content_Length=99),
    "XML entities": rss(head='<!DOCTYPE rss [<!ENTITY a SYSTEM "/other">]>'),
    "10,000 items": rss("<item/>" * 10_001),
    "limit of 16 MiB": reply(200, b" " * (17 << 20)),
    "unpacks to more": reply(200, gzip.compress(bytes(17 << 20)), Content_Encoding="gzip"),
    "more than 5 times": reply(302, Location="/bad"),
    "other than a web address": reply(302, Location="file:///feed.xml"),
    "unknown encoding": reply(200, rss(), Content_Type="text/xml; charset=martian"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_feed_shows_its_cause_and_spoils_no_other(follower, server, cause):
    urls = server.add("/bad", FAULTS[cause]), server.add("/good", rss(item(7)))
    assert keys(follower.once(*urls)) == ["7"]
    bad, good = follower.health
    assert (bad.state, good.state, set(server.requests)) == ("failing", "ok", {"/bad", "/good"})
    assert cause in bad.cause


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_trickle_ends_at_the_time_limit(follower, server, monkeypatch, start):
    monkeypatch.setattr(client, "MAX_RSS_SECONDS", 0.3)
    with pytest.raises(NewsvecError, match=r"No feed could be read.*took longer than"):
        follower.once(server.add("/a", trickle(start)), no_gdelt=True)


def test_feeds_that_hang_hold_up_neither_another_nor_a_stop(follower, server):
    hanging = [server.add(f"/{n}", lambda handler: server.closed.wait()) for n in range(20)]
    with follower.start(*hanging, server.add("/good", rss(item(7)))) as slots:
        assert keys([next(filter(None, slots))]) == ["7"]
        next(slots)  # its health moves on once the slot is taken
    assert [feed.state for feed in follower.health] == ["waiting"] * 20 + ["ok"]


def test_pauses_double_obey_retry_after_and_end_when_the_feed_is_back(follower, server):
    polls = count(1)
    back = server.add("/a", lambda h: reply(503 if next(polls) < 4 else 200, rss(item(1)))(h))
    asking = server.add("/b", reply(429, Retry_After=7200))
    with follower.start(back, asking, server.add("/c", rss()), rss_seconds=0.04) as slots:
        pauses = set()
        while not ((slot := next(slots)) and slot.articles):
            if retry := follower.health[0].retry_at:
                pauses.add(retry.microsecond)  # the time of a poll is in whole seconds
        next(slots)
    assert pauses == {80_000, 160_000, 320_000}
    assert (follower.health[0].cause, len(server.requests["/b"])) == (None, 1)
    assert follower.health[1].retry_at > ago(-HOUR)


def test_gzip_a_servers_charset_and_relative_links_are_read(follower, server):
    body = rss("<item><title>Łódź</title><link>../story</link></item>", encoding="iso-8859-2")
    headers = {"Content_Encoding": "gzip", "Content_Type": "text/xml; charset=iso-8859-2"}
    server.add("/new/feeds/a", reply(200, gzip.compress(body), **headers))
    [slot] = follower.once(server.add("/a", reply(301, Location="/new/feeds/a")))
    assert (slot.articles[0].title, slot.articles[0].url) == ("Łódź", server.url + "/new/story")


def test_nothing_that_a_feed_names_is_fetched(follower, server):
    other = server.add("/other", rss(item(2)))
    head = f'<?xml-stylesheet href="{other}"?><!DOCTYPE rss SYSTEM "{other}">'
    links = f'<link>{other}</link><enclosure url="{other}"/>'
    links += f'<description>&lt;img src="{other}"></description>'
    assert keys(follower.once(server.add("/a", rss(f"<item>{links}</item>", head=head)))) == [
        "other"
    ]
    assert list(server.requests) == ["/a"]


@pytest.fixture
def outside(monkeypatch):
    """A second server on loopback, which stands in for a public host."""
    monkeypatch.setattr(client, "is_public", "127.0.0.2".__eq__)
    with FeedServer("127.0.0.2") as server:
        yield server


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_public_host_cannot_redirect_to_a_private_one(follower, server, outside, host):
    private = server.add("/private", rss(item(1))).replace("127.0.0.1", host)
    public = outside.add("/a", reply(302, Location=private))
    assert follower.once(public, server.add("/out", reply(302, Location=public))) == []
    assert all("private address" in feed.cause for feed in follower.health)
    assert list(server.requests) == ["/out"]


def test_a_name_that_turns_private_after_its_check_is_sent_nothing(
    follower, server, outside, monkeypatch
):
    answers, resolve = iter(["127.0.0.2", "127.0.0.1"]), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve(next(answers), *a, **k))
    private = server.add("/private", rss(item(1))).replace("127.0.0.1", "localhost")
    assert follower.once(outside.add("/a", reply(302, Location=private))) == []
    assert ("private address" in follower.health[0].cause, server.requests) == (True, {})


def test_tls_is_verified_and_never_left_for_plain_http(follower, server, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FeedServer(tls=tls) as secure:
        up = server.add("/up", reply(301, Location=secure.add("/a", rss(item(1)))))
        down = secure.add("/down", reply(301, Location=server.add("/plain", rss(item(2)))))
        assert follower.once(up) == []
        assert "certificate verify failed" in follower.health[0].cause
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert keys(follower.once(up, down)) == ["1"]
    assert "HTTPS to plain HTTP" in follower.health[1].cause


def test_only_addresses_of_one_host_on_the_internet_are_public():
    private = [
        "127.0.0.1",
        "10.0.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "::ffff:10.0.0.1",
        "fe80::1",
    ]
    assert not any(map(client.is_public, [*private, "224.0.0.1"]))
    assert client.is_public("11.0.0.1")


def test_credentials_go_to_their_own_host_and_are_never_shown(follower, server, outside):
    secrets = "hunter2", "sesame", "a1b2c3d4e5f6a7b8c9"
    path = f"/{secrets[2]}/feed.xml?key={secrets[1]}"
    server.add("/moved", reply(302, Location=outside.add("/a", rss(item(1), "<item/>"))))
    server.add(path, reply(302, Location="/moved"))
    base = server.url.replace("//", f"//ada:{secrets[0]}@")
    with capture_logs() as logs:
        slots = follower.once(base + path, base + path + "2")
    assert [each.name for each in follower.health] == [
        *[f"{server.url}/…/feed.xml?…", f"{server.url}/…/feed.xml?… (2)"]
    ]
    sent = [*server.requests[path], *server.requests["/moved"], *outside.requests["/a"]]
    assert [bool(headers["Authorization"]) for headers in sent] == [True, True, False]
    assert (keys(slots), len(logs)) == (["1"], 1)
    shown = repr(
        [slots, logs, follower.saved, follower.source.health(), SourceSettings(rss=(base + path,))]
    )
    assert not any(secret in shown for secret in secrets)


def test_an_opml_file_names_each_of_its_web_feeds_once(follower, server, tmp_path):
    first, second = server.add("/a?x=1&y=2", rss(item(1))), server.add("/b", rss(item(2)))
    (opml := tmp_path / "feeds.opml").write_text(
        f'<opml><body><outline text="R&D"><outline xmlUrl="{first}"/></outline>\n'
        f'<outline xmlurl=" {second}"/><outline xmlUrl="{opml.as_uri()}"/>'
        f'<outline type="include" url="{server.url}/more.opml"/></body></opml>'
    )
    with capture_logs() as logs:
        assert sorted(keys(follower.once(str(opml), second))) == ["1", "2"]
    assert (len(follower.health), len(server.requests), logs[0]["line"]) == (2, 2, 2)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("nowhere.opml", "nowhere.opml is not a valid"),
        ("ftp://ada:hunter2@127.0.0.1/", "number 1 is not a valid"),
        ("http://ada:hunter2/@127.0.0.1/", "number 1 is not a valid"),
        ("feed.xml", "is a feed, not an OPML list"),
        ("empty.opml", "names no"),
    ],
)
def test_what_names_no_feed_is_refused_at_once(tmp_path, monkeypatch, given, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "feed.xml").write_bytes(rss())
    (tmp_path / "empty.opml").write_text("<opml/>")
    with pytest.raises(InputError, match=cause) as refusal:
        RssSource(SourceSettings(rss=(given,)))
    assert "hunter2" not in str(refusal.value)


def test_rss_is_unreachable_only_when_every_feed_fails(follower, server):
    good, bad = server.add("/a", reply(200, rss(item(1)))), server.add("/b", reply(500))
    follower.once(good, bad)
    assert follower.source.health()["rss"].cause is None
    follower.once(bad)
    assert follower.source.health()["rss"].cause == "HTTP 500"
