"""The Atom feed and the event stream as their readers get them, also through a real proxy."""

from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from urllib.request import HTTPSHandler, ProxyHandler

import feedparser
import httpx
import pytest
from msgspec.structs import replace

from newsvec.streams.slot import SLOT_LENGTH
from newsvec.web.atom import valid_iri
from tests.support.news import START, article, publish, slot
from tests.support.services import running
from tests.support.web import Nginx, Served, first_slot, later_slot

pytestmark = pytest.mark.slow

HOST, SCHEME = "proxy_set_header Host $http_host;", "proxy_set_header X-Forwarded-Proto $scheme;"
FORWARDED = """proxy_set_header Forwarded 'proto=$scheme;host="$http_host"';"""
ELSEWHERE = "proxy_http_version 1.1; proxy_bind 127.0.0.2;"  # as from another machine


def behind_nginx(served, folder, directives=""):
    nginx = partial(Nginx, upstream=served.url, directives=directives)
    return contextmanager(running)(nginx, folder)


def read(url, *handlers, **options):
    feed = feedparser.parse(url, handlers=[ProxyHandler({}), *handlers], **options)
    assert (feed.status, feed.bozo) == (200, False)
    return feed


@pytest.mark.services
@pytest.mark.parametrize(
    ("directives", "absolute"),
    [
        ("", False),
        (SCHEME + ELSEWHERE, False),
        ("proxy_set_header Host news.example;" + ELSEWHERE, False),
        (HOST + SCHEME + ELSEWHERE, True),
        (FORWARDED + ELSEWHERE, True),
    ],
    ids=["bare", "scheme", "host", "both", "forwarded"],
)
def test_links_lead_back_through_a_tls_proxy(old_news, tmp_path, directives, absolute):
    login = {"Authorization": "Bearer secret"}
    with (
        Served(old_news.path, token="secret") as served,
        behind_nginx(served, tmp_path, directives) as nginx,
    ):
        url = nginx.url + "feed.atom?q=Pellam+mayor"
        feed = read(url, HTTPSHandler(context=nginx.tls), request_headers=login)
        raw = httpx.get(url, headers=login, verify=nginx.tls, trust_env=False).text
    [entry] = feed.entries
    assert [link.href for link in feed.feed.links] == [url, nginx.url + "?q=Pellam+mayor"]
    assert entry.link == f"{nginx.url}story/{entry.id[-16:]}"
    assert (entry.link in raw) == absolute
    assert feed.feed.id == read(old_news.url + "feed.atom?q=Pellam+mayor").feed.id


@pytest.mark.services
def test_events_are_not_held_back_by_the_proxy(tmp_path):
    with (
        Served(tmp_path / "data") as served,
        behind_nginx(served, tmp_path / "nginx") as nginx,
        httpx.Client(verify=nginx.tls, trust_env=False, timeout=30) as client,
        client.stream("GET", nginx.url + "api/stream?q=comet") as stream,
    ):
        lines = stream.iter_lines()
        assert "event: status" in lines
        publish(served.path, [later_slot(START)])
        assert any("Comet Zarvex" in line for line in lines)


def test_links_are_absolute_with_no_proxy_and_never_take_a_strange_host(old_news):
    assert f'href="{old_news.url}story/' in old_news.client.get("/feed.atom").text
    strange = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "a b/<c>"}
    assert 'href="./story/' in old_news.client.get("/feed.atom", headers=strange).text


def test_a_feeds_id_is_its_deployments_own_and_lasts(old_news, tmp_path):
    def id_of(served, query=""):
        return read(f"{served.url}feed.atom{query}").feed.id

    with Served(tmp_path / "data", first_slot(START)) as twin:
        before = id_of(twin)
        assert len({before, id_of(twin, "?q=floods"), id_of(old_news)}) == 3
    publish(twin.path, [later_slot(START + SLOT_LENGTH)])
    with Served(twin.path) as moved:
        assert id_of(moved) == before


def test_an_entry_names_a_first_site_only_when_there_is_one(tmp_path):
    headline = "Floods close Marrowby harbour as river bursts its banks"
    tied = [article(headline, site) for site in ("a.example", "b.example")]
    found_late = article(headline, "c.example", START + SLOT_LENGTH)
    dated = replace(found_late, page_time=START - timedelta(hours=2), url="https://c.example/a b")
    with Served(tmp_path / "data", slot(*tied)) as served:
        [before] = read(served.wait_for(2).url + "feed.atom").entries
        publish(served.path, [slot(dated)])
        [after] = read(served.wait_for(3).url + "feed.atom").entries
    assert before.summary.startswith("Earliest, in a tie: a.example, b.example.")
    assert after.summary.startswith("First at c.example, by the time on its page.")
    assert after.links[1].href == "https://c.example/a%20b"


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://a.example/b c|d?q={1}", "https://a.example/b%20c%7Cd?q=%7B1%7D"),
        (
            "http://a.example/50%/a%20b?c[]=é#d#e",
            "http://a.example/50%25/a%20b?c%5B%5D=%C3%A9#d%23e",
        ),
        ("https://[::1]:8/a;b=c,d?e=f&g=h/i", "https://[::1]:8/a;b=c,d?e=f&g=h/i"),
        ("https://a b.example/", None),
        ("javascript:alert(1)", None),
    ],
)
def test_a_publishers_url_becomes_a_valid_link_or_none(url, link):
    assert valid_iri(url) == link
