import pytest

from newsvec.streams.inputs.parsing.urls import page_key

URL = "https://gazette.example/news/ferry strike?id=7&page=2"


@pytest.mark.parametrize(
    "variant",
    [
        URL + "&utm_source=rss&fbclid=x",
        URL + "#comments",
        "http://WWW.Gazette.example:80/news/ferry%20strike/?page=2&id=7",
        "www.gazette.example/news/ferry strike?id=7&page=2",
        "https://m.gazette.example/news/ferry strike/amp?id=7&page=2",
    ],
)
def test_the_usual_variants_of_a_url_are_one_page(variant):
    assert page_key(variant) == page_key(URL)


def test_what_may_name_another_page_counts():
    changes = ("id=7", "id=8"), ("ferry", "Ferry"), ("//", "//sport."), ("page=2", "page=2#/7")
    assert len({page_key(URL), *(page_key(URL.replace(*change)) for change in changes)}) == 5
