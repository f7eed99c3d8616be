"""GDELT's tables as the feed writes them, faults included."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.models.article import Article, stable_id
from newsvec.streams.inputs.parsing.gkg import read_article
from newsvec.streams.inputs.parsing.gkg_kernels import only_columns, read_lists
from newsvec.streams.slot import Event, Mention
from tests.support.gdelt_rows import START, at, event_row, gkg_row, mention_row, table, url_of


@pytest.fixture
def article(read):
    def read_one(**columns):
        [slot] = read(table(gkg_row(**columns)))
        assert not slot.rejects
        return slot.articles[0]

    return read_one


def urls(slot):
    return [article.url for article in slot.articles]


def test_a_gkg_row_fills_every_field(article):
    assert article() == Article(
        id=stable_id(url_of(0)),
        url=url_of(0),
        time=START,
        title="Ferry strike ends in Port Ansel",
        source="gazette.example",
        language="eng",
        persons=("Mara Quill", "Ivo Brandt"),
        organizations=("Harbour Union",),
        names=("Port Ansel", "Harbour Union", "Mara Quill", "Ivo Brandt"),
        locations=("Port Ansel, Coast, Veldoria", "Ostrel"),
        countries=("VD", "OS"),
        themes=("STRIKE", "MARITIME"),
        tone=-1.5,
        word_count=412,
    )


@pytest.mark.parametrize(
    ("stamp", "time"),
    [("20240305114500", at(-1)), ("20241305114500", None), ("2024", None), ("", None)],
)
def test_a_pages_own_time_is_kept_beside_the_slots(article, stamp, time):
    read = article(Extras=f"<PAGE_PRECISEPUBTIMESTAMP>{stamp}</PAGE_PRECISEPUBTIMESTAMP>")
    assert (read.time, read.page_time) == (START, time)


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000", " \xa0"])
def test_any_space_in_a_name_reads_as_a_plain_one(article, space):
    columns = {
        "V2Persons": "Ivo Brandt ,1200; Mara Quill,95",
        "V2Organizations": "Harbour Union,60",
        "Locations": "4# Port Ansel, Coast, Veldoria #VD#VD01#1.5#2.5#-77;1#Ostrel#OS#OS#3#4#OS ",
    }
    assert (
        article(**{name: text.replace(" ", space) for name, text in columns.items()}) == article()
    )


def test_a_language_may_be_written_in_full_width_letters():
    row = gkg_row(TranslationInfo="srclc:ｆｒａ;eng:GT-FRA 1.0").decode().split("\t")
    assert read_article(row, START, translated=True).language == "fra"


def test_a_place_has_its_own_name_however_it_was_mentioned(article):
    mentions = "1#Ostrelian#OS#OS##3#4#OS#5;1#Ostrelians#OS#OS##3#4#OS#700"
    assert article(V2Locations=mentions).locations == ("Ostrel", "Port Ansel, Coast, Veldoria")


def test_an_empty_column_is_made_up_for_by_its_twin(article):
    found = article(Counts="x" * 2000, V2Persons="", Themes="", Locations="", SourceCommonName="")
    assert found.persons == ("ivo brandt", "mara quill")
    assert (found.themes, found.countries) == (("STRIKE", "MARITIME"), ("VD", "OS"))
    assert found.source == "gazette.example"


def test_a_name_may_hold_a_comma_and_survives_a_damaged_offset(article):
    assert article(AllNames="Keel, Inc,90;Ansel,4").names == ("Ansel", "Keel, Inc")
    assert article(AllNames="Keel,9x;Ansel,4;").names == ("Keel", "Ansel")


NAMES = st.text("ab é,", min_size=1, max_size=3) | st.sampled_from(["é" * 120, "x" * 121])


@given(st.lists(st.lists(st.tuples(NAMES, st.integers(-1, 30)), max_size=9), max_size=4))
def test_each_rows_names_come_once_in_order_of_first_mention(rows):
    cells = [";".join(f"{name},{offset}" for name, offset in row).encode() for row in rows]
    found = read_lists([cell for names in cells for cell in (*[b""] * 8, names)])
    in_order = ([name for name, _ in sorted(row, key=lambda each: each[1])] for row in rows)
    expected = [tuple(name for name in dict.fromkeys(row) if len(name) <= 120) for row in in_order]
    assert found == [((), (), names, (), (), ()) for names in expected]


def test_unread_columns_are_emptied_but_a_reject_still_shows_its_start():
    wide = gkg_row(Counts="c" * 2000, GCAM="g" * 2000)
    kept = only_columns(memoryview(wide + b"\n" + wide + b"\tspare"), [4, 26]).tobytes()
    first, second = kept.split(b"\n")
    assert first == wide[:1000] + b"\t" * 21 + wide.rpartition(b"\t")[2]
    assert second == wide + b"\tspare"


@pytest.mark.parametrize(
    ("extras", "title"),
    [
        ("", ""),
        ("<PAGE_LINKS>a?b=1&c</PAGE_LINKS><PAGE_TITLE>A < B</PAGE_TITLE>", "A < B"),
        ("<PAGE_TITLE>Caf&#xE9; &amp; R&D&copycats</PAGE_TITLE>", "Café & R&D&copycats"),
        ("<PAGE_TITLE>&#xD800; &#99999999999;</PAGE_TITLE>", "\ufffd \ufffd"),
    ],
)
def test_the_title_is_cut_out_and_unescaped_alone(article, extras, title):
    assert article(Extras=extras).title == title


@pytest.mark.parametrize("tone", ["", "nan,1", "inf,1,1,1,1,1,inf", "1e400", "high"])
def test_a_tone_that_is_no_finite_number_is_unknown(article, tone):
    found = article(V2Tone=tone)
    assert (found.tone, found.word_count) == (None, None)


def test_translated_rows_go_to_their_own_feed_with_their_language(read):
    slots = read(table(gkg_row("T1", TranslationInfo="srclc:fra;eng:GT-FRA 1.0"), gkg_row(2)))
    assert [(s.origin, s.articles[0].language) for s in slots] == [
        *[("english", "eng"), ("translation", "fra")]
    ]


def test_broadcasts_that_share_a_citation_stay_apart(read):
    cited = {"SourceCollectionIdentifier": "2", "DocumentIdentifier": "Radio Ansel, evening news"}
    [slot] = read(table(gkg_row(1, **cited), gkg_row(2, **cited)))
    assert len({article.id for article in slot.articles}) == 2


def test_a_byte_that_is_not_utf8_is_replaced(article):
    assert article(V2Persons=b"Ren\xe9 Quill,5").persons == ("Ren\ufffd Quill",)


@pytest.mark.parametrize("column", ["Quotations", "Counts", "Extras"])
def test_an_unmatched_quote_harms_neither_its_row_nor_the_next(read, column):
    rows = gkg_row(1, **{column: '"It opens'}), gkg_row(2, **{column: 'and closes"'}), gkg_row(3)
    [slot] = read(table(*rows))
    assert (urls(slot), slot.rejects) == ([url_of(1), url_of(2), url_of(3)], [])
    assert all(article.persons == ("Mara Quill", "Ivo Brandt") for article in slot.articles)


@pytest.mark.parametrize("character", "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")
def test_only_a_line_feed_ends_a_row(article, character):
    assert article(title=f"One{character}row").title == "One row"


def test_a_tab_in_the_title_is_a_space(read):
    [slot] = read(table(gkg_row(1), gkg_row(2, title="A\ttab")))
    assert slot.articles[1].title == "A tab"


def test_a_field_of_several_hundred_kb_is_kept(article):
    assert article(Quotations="x" * 900_000) == article()


def test_a_broken_or_short_row_is_rejected_with_its_place_and_the_rest_kept(read):
    broken = gkg_row(1, Quotations="first\nsecond")
    [slot] = read(table(broken, gkg_row(2), b"", gkg_row(3)[:60], gkg_row(4)), "rows.csv")
    assert urls(slot) == [url_of(2), url_of(4)]
    assert [reject.line for reject in slot.rejects] == [1, 2, 5]
    second = slot.rejects[1]
    assert second.file.endswith("rows.csv")
    assert second.reason == "5 columns where a row of GKG has 27"
    assert second.text.startswith("second\t")


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"DocumentIdentifier": " "}, "URL is missing"),
        ({"Counts": "a\ttab"}, "28 columns"),
        ({"DATE": "29990101000000"}, "in the future"),
        ({"DATE": "20241305120000"}, "not a time"),
        ({"DATE": "2.02403E+13", "GKGRECORDID": ""}, "rounded by a spreadsheet"),
    ],
)
def test_a_row_that_cannot_be_used_says_why(read, columns, reason):
    [slot] = read(table(gkg_row(1), gkg_row(2, **columns)))
    assert urls(slot) == [url_of(1)]
    assert reason in slot.rejects[0].reason


def test_mentions_are_kept_once_even_with_their_empty_columns_trimmed(read):
    [slot] = read(table(mention_row(7).rstrip(), mention_row(7), mention_row(2**63)))
    assert slot.mentions == [Mention(7, stable_id(url_of(0)), url_of(0))]
    assert "event id" in slot.rejects[0].reason


def test_an_events_row_keeps_its_codes_leading_zero(read):
    [slot] = read(table(event_row(7)))
    assert slot.events == [
        Event(
            id=7,
            actors=("UNION", "VELDORIA"),
            action="043",
            goldstein=2.8,
            place="Port Ansel",
            latitude=1.5,
            longitude=2.5,
            url=url_of(0),
        )
    ]
