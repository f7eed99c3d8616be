"""GDELT's tables as users' tools save them: each gives what the raw file gives."""

import csv
import gzip
import io

import pandas as pd
import pytest

from newsvec.streams.inputs.files.source import read_slots
from tests.support.gdelt_rows import (
    GKG_HEADER,
    at,
    event_row,
    gkg_row,
    mention_row,
    table,
    url_of,
    zipped,
)

RAW = table(
    gkg_row(1, at(1), title='Café owners say "no", again'),
    gkg_row(2, at(0), V2Persons="", Persons="", Quotations="x" * 200_000),
    gkg_row(3, at(1), Extras=""),
)


def frame(raw=RAW, names=GKG_HEADER):
    return pd.read_csv(io.BytesIO(raw), sep="\t", names=names, quoting=csv.QUOTE_NONE)


def saved(data=None, **options):
    return (frame() if data is None else data).to_csv(**{"index": False} | options).encode()


FORMS = {
    "zip": lambda: zipped(RAW),
    "gzip": lambda: gzip.compress(RAW[:100]) + gzip.compress(RAW[100:]),
    "crlf": lambda: RAW.replace(b"\n", b"\r\n"),
    "cr": lambda: RAW.replace(b"\n", b"\r"),
    "byte-order mark": lambda: b"\xef\xbb\xbf" + RAW,
    "blank lines": lambda: b"\n" + RAW.replace(b"\n", b"\n\n \n\t\t\n"),
    "no last line end": lambda: RAW[:-1],
    "a tab after each row": lambda: RAW.replace(b"\n", b"\t\n"),
    "header on the raw file": lambda: "\t".join(GKG_HEADER).encode() + b"\n" + RAW,
    "commas": saved,
    "semicolons": lambda: b"sep=;\n" + saved(sep=";"),
    "tabs with quoting": lambda: saved(sep="\t", quoting=csv.QUOTE_ALL),
    "index column": lambda: saved(index=True),
    "no header": lambda: saved(header=False),
    "index and no header": lambda: saved(index=True, header=False),
    "numbered columns": lambda: saved(frame(names=range(27)), index=True),
    "lower case": lambda: saved(frame().rename(columns=str.lower)),
    "some columns, reordered": lambda: saved(frame().drop(columns="GCAM").iloc[:, :0:-1]),
    "title rows": lambda: b"Ferry news\n,,\n" + saved(),
    "NULL": lambda: saved(na_rep="NULL"),
    "joined exports": lambda: saved(frame()[:1]) + saved(frame()[1:]),
    "line break in quotes": lambda: saved(frame().assign(Counts="a\n\nb")),
    "line break in quotes, tabs": lambda: saved(frame().assign(Counts="a\nb"), sep="\t"),
    "stamps as floats": lambda: saved(frame().astype({"DATE": float}).iloc[:, 1:]),
    "stamps as times": lambda: saved(frame().assign(DATE=[at(1), at(0), at(1)]).iloc[:, 1:]),
    "stamps rounded": lambda: saved(frame().assign(DATE="2.02403E+13")),
    "JSON Lines": lambda: frame().to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_gkg_in_any_form_gives_the_same_slots(read, form):
    expected = read(RAW)
    assert [[a.url for a in s.articles] for s in expected] == [[url_of(2)], [url_of(1), url_of(3)]]
    assert read(FORMS[form]()) == expected


def test_exported_mentions_give_the_same_slots(read):
    raw = table(mention_row(7, 1), mention_row(8, 2, at(1)))
    names = {0: "GLOBALEVENTID", 2: "MentionTimeDate", 5: "MentionIdentifier"}
    export = frame(raw, range(16)).astype({0: float}).rename(columns=names)
    assert read(saved(export)) == read(raw)


def test_event_codes_regain_the_zero_that_pandas_drops(read):
    codes = ["043", "0211", "0113", "112", "1831"]
    raw = table(*(event_row(event, code=code) for event, code in enumerate(codes)))
    [slot] = read(saved(frame(raw, range(61))))
    assert [event.action for event in slot.events] == codes


def test_a_row_cut_off_inside_quotes_takes_no_other_row_with_it(read):
    header, first, *rest = saved().splitlines()
    slots = read(table(header, first[: first.index(b'"') + 5], *rest))
    assert [a.url for slot in slots for a in slot.articles] == [url_of(2), url_of(3)]
    assert [reject.line for slot in slots for reject in slot.rejects] == [2]


@pytest.mark.parametrize(
    ("name", "articles", "titles", "mentions"),
    [
        ("20150218230000.mentions.CSV", 0, 0, 8332),
        ("comma-with-header.csv", 199, 199, 0),
        ("pandas-lower-case-header.csv", 14, 14, 0),
        ("spliced-2015-2020.gkg.csv", 100, 50, 0),
        ("spliced-2015-2020.mentions.CSV", 0, 0, 99),
        ("spliced-2015-2020.translation.gkg.csv", 100, 47, 0),
    ],
)
def test_real_exports_are_read_whole(real_data, name, articles, titles, mentions):
    slots = list(read_slots([real_data / "gdelt/exports" / name]))
    found = [article for slot in slots for article in slot.articles]
    assert (len(found), sum(bool(article.title) for article in found)) == (articles, titles)
    assert sum(len(slot.mentions) for slot in slots) == mentions
    assert not any(slot.rejects for slot in slots)
