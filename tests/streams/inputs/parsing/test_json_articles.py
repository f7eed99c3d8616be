import doctest
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.parsing import markup
from newsvec.streams.inputs.parsing.articles import article_from_json
from newsvec.streams.inputs.parsing.validation import language_code
from tests.support.gdelt_rows import START, table, url_of

BARE = {"url": url_of(1), "time": "2024-03-05T12:07:00Z"}
FULL = BARE | {
    "title": "Ferry strike ends",
    "text": "Boats sail again.",
    "source": "The Gazette",
    "language": "fra",
    "persons": ["Mara Quill", "Nat"],
    "organizations": ["Keel, Inc"],
    "locations": ["Port Ansel, Veldoria"],
    "themes": ["STRIKE", "MARITIME"],
    "events": [7, 8],
}


def test_every_key_is_read_and_the_article_keeps_its_own_time(read):
    [slot] = read(json.dumps(FULL).encode())
    lists = {key: tuple(value) for key, value in FULL.items() if isinstance(value, list)}
    time = START + timedelta(minutes=7)
    assert (slot.origin, slot.time) == ("files", START)
    assert slot.articles == [Article(**FULL | lists | {"id": stable_id(url_of(1)), "time": time})]


@pytest.mark.parametrize(
    "change",
    [
        {"url": f"  {url_of(1)}\n"},
        {"time": "12:07", "date": "2024-03-05"},
        {"time": 1709640420000},
        {"title": " Ferry\nstrike\xa0ends\0"},
        {"source": {"id": None, "name": "The Gazette"}},
        {"language": "fr-CA"},
        {"language": "French"},
        {"language": "ｆｒ"},
        {"persons": "Mara Quill; Nat;"},
        {"persons": "['Mara Quill', 'Nat']"},
        {"persons": "['Mara Quill'\n 'Nat']"},
        {"persons": [{"name": "Mara Quill"}, None, "Nat", "", "Mara Quill "]},
        {"locations": "Port Ansel, Veldoria"},
        {"themes": "STRIKE, MARITIME"},
        {"events": ["7", 8.0, 7]},
        {"events": "7,8"},
        {"unknown": {"nested": [1]}},
    ],
    ids=str,
)
def test_ordinary_spellings_of_a_value_give_the_same_article(change):
    assert article_from_json(FULL | change) == article_from_json(FULL)


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        *[("deu", "de ger German"), ("ell", "el gre Greek"), ("zho", "zh-Hant chi Chinese")],
        *[
            ("axe", "az aze axe"),
            ("nor", "no nb"),
            ("tgl", "tl tgl Tagalog"),
            ("", "und xx Elvish"),
        ],
    ],
)
def test_a_language_gets_gdelts_code(code, spellings):
    assert {language_code(spelling) for spelling in spellings.split()} == {code}


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Quill&#39;s caf&eacute; &amp; bar &#x2013; &#146;s", "Quill's café & bar – ’s"),
        (
            '<p>The <a href="/t?a=1&b">mayor</a>, <b>re</b>tired.</p><p>More</p>',
            "The mayor, retired. More",
        ),
        ("&lt;p&gt;Caf&amp;eacute;&amp;nbsp;shuts&lt;/p&gt;", "Café shuts"),
        ("One<br>two<!-- ad --><script>x()</script><style>p {}</style>", "One two"),
        ('<img src="a.png" alt="a > b">Ferry', "Ferry"),
        ('Cut off at <a href="https:', "Cut off at"),
        *[(f"Cut off.{tag}", "Cut off.") for tag in ("</p", "</", " <a hr")],
        ("<![CDATA[Ferry strike]]>", "Ferry strike"),
        *[(text, text) for text in ("AT&T; R&D&copycats;", "1 < 2 > 0, x<y", "<속보> vector<int>")],
    ],
)
def test_titles_and_leads_become_plain_text(text, plain):
    article = article_from_json(BARE | {"title": text, "summary": text})
    assert (article.title, article.text) == (plain, plain)


@given(st.lists(st.sampled_from([*'<>/&;#"= \0\x01aé', "<p>", "</p>", "<!--", "&#xD800;", "<?"])))
def test_any_markup_gives_one_line_of_valid_text(pieces):
    title = article_from_json(BARE | {"title": "".join(pieces)}).title
    assert title.encode().decode() == " ".join(title.split())
    assert "<p>" not in title


@pytest.mark.parametrize("tone", ["-1,5", "−1.5", "(1.5)", "1.5-", "－１．５"])
def test_a_number_may_be_written_as_a_spreadsheet_shows_it(tone):
    assert article_from_json(BARE | {"tone": tone}).tone == -1.5


def test_the_examples_of_plain_text_run():
    assert tuple(doctest.testmod(markup)) == (0, 2)


def test_ordinary_spellings_of_the_keys_give_the_same_article():
    names = {"url": "Link", "time": "publishedAt", "organizations": " organisations"}
    renamed = {names.get(key, key.upper()): value for key, value in FULL.items()}
    assert article_from_json(renamed) == article_from_json(FULL)


@pytest.mark.parametrize("gap", [None, float("nan"), "", " ", "N/A", "null", [], {}], ids=repr)
def test_a_missing_value_is_the_same_as_no_key(gap):
    found = article_from_json(dict.fromkeys(FULL, gap) | BARE)
    assert found == article_from_json(BARE)
    assert found.source == "gazette.example"


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("HTTPS://WWW.Gazette.example:443/news/1", True),
        ("https://www.gazette.example/NEWS/1", False),
        ("https://www.gazette.example/news/1?page=2", False),
        ("https://www.gazette.example/news/1#update-2", False),
    ],
)
def test_only_urls_that_must_name_one_page_share_an_id(url, same):
    assert (article_from_json(BARE | {"url": url}).id == stable_id(url_of(1))) == same


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"url": None}, "URL is missing"),
        ({"url": ["a"]}, "url holds a list"),
        ({"time": ""}, "time is missing"),
        ({"time": "03/04/2024"}, "day or its month"),
        ({"time": str(datetime.now(UTC) + timedelta(days=2))}, "in the future"),
        ({"title": True}, "title holds true or false"),
        ({"persons": "Quill, Mara"}, "one name or several"),
        ({"persons": "[Quill]"}, "only looks like a list"),
        ({"events": [2**63]}, "event id"),
        ({"events": [7.5]}, "event id"),
    ],
)
def test_a_bad_line_is_rejected_with_its_number_and_cause(read, change, reason):
    [slot] = read(table(*(json.dumps(row).encode() for row in (BARE, BARE | change, BARE))))
    [reject] = slot.rejects
    assert (len(slot.articles), reject.line) == (2, 2)
    assert reason in reject.reason


def test_text_that_cannot_be_encoded_is_replaced(read):
    line = json.dumps(BARE | {"title": "Half \ud83d a pair", "text": "Cafe"}).encode()
    with capture_logs() as logs:
        [slot] = read(table(*[line.replace(b"Cafe", b"Caf\xe9")] * 2))
    assert [entry["first_line"] for entry in logs] == [1]
    assert (slot.articles[0].title, slot.articles[0].text) == ("Half \ufffd a pair", "Caf\ufffd")


@pytest.mark.parametrize(
    "written", ["1,200", "1.200", "1\u202f200", "1'200", "1,200.00", "1200.000"]
)
def test_a_word_count_may_have_a_thousands_separator(written):
    row = {"url": "a", "time": "2024-03-05", "word_count": written}
    assert article_from_json(row).word_count == 1200
