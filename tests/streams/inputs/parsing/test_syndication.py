from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.errors import InputError
from newsvec.streams.inputs.parsing.articles import article_from_json
from newsvec.streams.inputs.parsing.syndication import read_feed
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from tests.support.feeds import item, rss
from tests.support.gdelt_rows import START

URL = "https://gazette.example/a?b=1&copy=2"
ARTICLE = article_from_json(
    {
        "url": URL,
        "time": START.isoformat(),
        "title": "Café & bar",
        "text": "One. Two.",
        "lang": "fr",
    }
)
LINK, DATE = URL.replace("&", "&amp;"), f"<pubDate>{START:%a, %d %b %Y %H:%M} GMT</pubDate>"
ITEM = (
    f"<language>fr-CA</language><item><title>Café &amp; bar</title><link>{LINK}</link>{DATE}"
    "<description>&lt;p&gt;One.&lt;/p&gt;Two.</description></item>"
)
RSS = rss(ITEM)
FORMS = {
    "RSS 2.0": RSS,
    "a mark, blank lines, and a comment after": b"\xef\xbb\xbf\n\n" + RSS + b"\nserved in 3 ms",
    "Latin-1": rss(ITEM, head='<?xml version="1.0" encoding="ISO-8859-1"?>', encoding="latin-1"),
    "stray ampersands": RSS.replace(b"&amp;", b"&"),
    "HTML's entities": RSS.replace("é ".encode(), b"&eacute;&nbsp;\x0b"),
    "numbered references": RSS.replace(b"&amp;", b"&#038;").replace(b"&lt;", b"&#60;"),
    "CDATA": RSS.replace(b"&lt;p&gt;One.&lt;/p&gt;", b"<![CDATA[<p>One&#46;</p>]]>"),
    "a guid for a link": RSS.replace(b"link>", b"guid>"),
    "a bad byte elsewhere": RSS.replace(b"Gazette", b"Gaz\xe9tte"),
    "an undeclared prefix": RSS.replace(b"<item>", b"<item><media:title>Photo</media:title>"),
    "RSS 0.91": rss(ITEM, head='<!DOCTYPE rss SYSTEM "rss-0.91.dtd">'),
    "RSS 1.0": f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <channel><dc:language>fr</dc:language></channel>
        <item><title>Café &amp; bar</title><link>{LINK}</link><description>One. Two.</description>
        <dc:date>{START.isoformat()}</dc:date></item></rdf:RDF>""".encode(),
    "Atom": f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="fr"
        xml:base="https://gazette.example/x"><entry><id>urn:1</id>
        <title type="html">Caf&amp;eacute; &amp;amp; bar</title><source><title>Wire</title></source>
        <link rel="enclosure" href="a.mp3"/><link href="a?b=1&amp;copy=2"/>
        <updated>2024-09-09T00:00:00Z</updated><published>{START.isoformat()}</published>
        <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p><b>O</b>ne.</p>Two.</div>
        </content></entry></feed>""".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_feed_reads_like_json_lines(read, form):
    [slot] = read(FORMS[form])
    assert (slot.articles, slot.rejects) == ([ARTICLE], [])


def test_an_item_with_no_date_or_no_page_is_rejected_with_its_line(read):
    script = f"<item><link>javascript:alert(1)</link>{DATE}</item>"
    [slot] = read(rss(item(1, START), item(2), script))
    assert [(r.line, r.reason) for r in slot.rejects] == [
        *[(3, "the time is missing"), (4, "the URL is missing")]
    ]


def test_an_aggregators_item_keeps_its_outlet(read):
    link = "<link>https://news.google.com/rss/articles/CBMi</link>"
    [slot] = read(rss(f'<item>{link}{DATE}<source url="x">The Courier</source></item>'))
    assert slot.articles[0].source == "The Courier"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (RSS[:-30], "cut off"),
        (RSS.replace(b"&lt;p&gt;", b"<br>"), r"damaged or cut off \(line 2"),
        (rss(ITEM, head='<!DOCTYPE rss [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'), "XML entities"),
        (rss("<a>" * 300 + "</a>" * 300), "damaged"),
        (rss("<a/>" * 4_200_000), "limit of 4,194,304 tags"),
        (rss(), "no rows or items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_feed_or_a_bomb_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_a_file_that_a_feed_names_is_not_opened(read, tmp_path):
    (dtd := tmp_path / "mine.dtd").write_text('<!ENTITY mine "private">')
    data = rss(item(1, START, "Q"), head=f'<!DOCTYPE rss SYSTEM "{dtd.as_uri()}">')
    assert read(data.replace(b">Q<", b">&mine;<"))[0].articles[0].title == "&mine;"


@given(st.sampled_from(list(FORMS.values())), st.integers(0, 500), st.binary(max_size=4))
def test_a_feed_with_any_damage_is_read_or_refused(data, place, noise):
    with suppress(UnreadableError):
        for _, values in read_feed(data[:place] + noise + data[place + 2 :], 1 << 20).items:
            assert all(isinstance(value, str) for value in values.values())
