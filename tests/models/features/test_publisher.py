import pytest

from newsvec.models.features.publisher import count_publishers, publisher_of
from newsvec.streams.inputs.parsing.articles import own_article

GOOGLE = "https://news.google.com/rss/articles/CBMiAAa1?oc=5"


@pytest.mark.parametrize(
    ("url", "source", "publisher"),
    [
        ("https://edition.Gazette.co.uk.:443/1", "The Gazette", "gazette.co.uk"),
        ("m.gazette.example/1", "", "gazette.example"),
        ("https://bücher.example/1", "", "xn--bcher-kva.example"),
        ("https://ann.substack.com/p/1", "", "ann.substack.com"),
        ("http://192.0.2.7/1", "", "192.0.2.7"),
        ("urn:archive:1", "The Gazette", "The Gazette"),
        ("https://www.google.com/url?q=https://m.gazette.example/1", "", "gazette.example"),
        ("https://spam.example/?url=https://gazette.example/1", "", "spam.example"),
        (GOOGLE, "", "Harbour Gazette"),
        (GOOGLE, "Google News", "Harbour Gazette"),
        (GOOGLE, "www.gazette.example", "gazette.example"),
        ("https://www.msn.com/en-us/news/ar-1", "Island Tribune", "Island Tribune"),
        ("https://www.msn.com/en-us/news/ar-1", "MSN", "msn.com"),
        ("http://feedproxy.google.com/~r/gazette/~3/a/", "", "gazette"),
    ],
)
def test_an_articles_publisher(url, source, publisher):
    article = own_article({"url": url, "source": source, "title": "Strike ends - Harbour Gazette"})
    assert publisher_of(article) == publisher


def test_an_outlets_name_counts_as_its_domain_and_two_domains_stay_two():
    assert count_publishers(["The Harbour Gazette", "harbourgazette.co.uk", "HARBOUR GAZETTE"]) == 1
    assert count_publishers(["BBC News", "bbc.co.uk", "Le Télégramme", "letelegramme.fr"]) == 2
    assert count_publishers(["independent.ie", "independent.co.uk", "Island Tribune"]) == 3
