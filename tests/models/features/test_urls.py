from base64 import urlsafe_b64encode
from urllib.parse import quote

import pytest

from newsvec.models.features.urls import page_key

URL = "https://gazette.example/news/ferry strike?id=7&page=2"
TOKEN = urlsafe_b64encode(b'\x08\x13"%c%s\xd2\x01\x00' % (len(URL), URL.encode())).decode()


@pytest.mark.parametrize(
    "variant",
    [
        URL + "&utm_source=rss&fbclid=x",
        URL + "#comments",
        "http://WWW.Gazette.example:80/news/ferry%20strike/?page=2&id=7",
        "www.gazette.example/news/ferry strike?id=7&page=2",
        "https://m.gazette.example/news/ferry strike/amp?id=7&page=2",
        "https://mobile.gazette.example/amp/news/ferry strike?id=7&amp;page=2&outputType=amp",
        "https://www.google.co.uk/amp/s/gazette.example/news/ferry strike.amp?id=7&page=2",
        "https://gazette-example.cdn.ampproject.org/c/s/" + URL.removeprefix("https://"),
        f"https://www.google.com/url?rct=j&url={quote(URL, '')}&ct=ga",
        f"http://www.bing.com/news/apiclick.aspx?ref=FexRss&url={quote(URL, '')}&c=1",
        f"https://news.google.com/rss/articles/{TOKEN.rstrip('=')}?oc=5",
        f"https://web.archive.org/web/20251020100000/{URL}",
    ],
)
def test_the_usual_variants_of_a_url_are_one_page(variant):
    assert page_key(variant) == page_key(URL)


def test_what_may_name_another_page_counts():
    changes = ("id=7", "id=8"), ("ferry", "Ferry"), ("//", "//sport."), ("page=2", "page=2#/7")
    assert len({page_key(URL), *(page_key(URL.replace(*change)) for change in changes)}) == 5
