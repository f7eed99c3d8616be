import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime, time

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from newsvec.errors import InputError
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.parsing import unpack
from newsvec.streams.inputs.parsing.articles import article_from_json
from tests.support.gdelt_rows import table, zipped

HEADER = ["url", "time", "title", "text", "persons", "tone"]
ROWS = [
    ["https://a.example/1", "2024-03-05T14:30:00Z", 'Café says "no", twice',
     "One.\nTwo; three.", "Mara Quill; Nat", "-1.5"],
    ["https://b.example/2", "2024-03-25T09:00:00Z", "1984", "", "", ""],
]  # fmt: skip
TIMES = [datetime(2024, 3, 5, 14, 30, tzinfo=UTC), datetime(2024, 3, 25, 9, tzinfo=UTC)]
ARTICLES = [article_from_json(dict(zip(HEADER, row, strict=True))) for row in ROWS]
COLUMNS = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))
SHEET = "xl/worksheets/sheet1.xml"


def delimited(*rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode()


def workbook(*sheets, hidden=()):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for place, rows in enumerate(sheets):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if place in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def with_sheet(old, new):
    """Return a workbook whose sheet's XML was edited."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook([HEADER, *ROWS]))) as book,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as edited,
    ):
        for name in book.namelist():
            part = book.read(name)
            edited.writestr(name, part.replace(old, new, 1) if name == SHEET else part)
    return file.getvalue()


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def with_times(*times):
    return [[row[0], each, *row[2:]] for row, each in zip(ROWS, times, strict=True)]


def contents(slots):
    return [a for s in slots for a in s.articles], [r for s in slots for r in s.rejects]


FORMS = {
    "csv": delimited(HEADER, *ROWS),
    "tsv": delimited(HEADER, *ROWS, delimiter="\t"),
    "semicolons": b"\xef\xbb\xbfsep=;\r\n" + delimited(HEADER, *ROWS, delimiter=";"),
    "title, gaps": delimited(["My news"], [], HEADER, ROWS[0], [""] * 6, HEADER, ROWS[1][:3]),
    "index": delimited(["", *map(str.upper, HEADER)], *([n, *row] for n, row in enumerate(ROWS))),
    "day first": delimited(HEADER, *with_times("05/03/2024 14:30", "25/03/2024 09:00")),
    "month first": delimited(HEADER, *with_times("3/5/2024 2:30 PM", "3/25/2024 9:00")),
    "csv.gz": gzip.compress(delimited(HEADER, *ROWS)),
    "xlsx": workbook(
        [["My news"], [], HEADER, *with_times(*(t.replace(tzinfo=None) for t in TIMES))]
    ),
    "xlsx, date and time apart": workbook(
        [[*HEADER, "Date"], [*with_times(time(14, 30), "")[0], date(2024, 3, 5)]],
        [HEADER, [*ROWS[1][:2], 1984]],
    ),
    "xlsx, other sheets": workbook([["Notes"]], [HEADER, *ROWS], [HEADER, ["x", "y"]], hidden=[2]),
    "xlsx in a zip": zipped(workbook([HEADER, *ROWS]), "news.xlsx"),
    "xlsx, wrong size": with_sheet(b"<sheetViews", b'<dimension ref="A1"/><sheetViews'),
    "parquet": parquet(COLUMNS, row_group_size=1),
    "parquet, typed": parquet(
        COLUMNS
        | {
            "url": pa.array(COLUMNS["url"], pa.binary()),
            "time": pa.array(TIMES, pa.timestamp("ns", "Asia/Tokyo")),
            "title": pa.array(COLUMNS["title"]).dictionary_encode(),
            "persons": [[{"name": "Mara Quill"}, {"name": "Nat"}], None],
            "tone": [-1.5, float("nan")],
            "vector": [[0.5], [1.5]],
        }
    ),
    "parquet.gz": gzip.compress(parquet(COLUMNS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_format_reads_like_json_lines(read, form):
    assert contents(read(FORMS[form])) == (ARTICLES, [])


@given(st.text(st.sampled_from('ab ,;|"\t\né'), max_size=12), st.sampled_from(",;\t|"))
def test_any_title_survives_a_delimited_file(tmp_path_factory, title, delimiter):
    path, row = tmp_path_factory.getbasetemp() / "titles", [*ROWS[1][:2], f"T{title}"]
    path.write_bytes(delimited(HEADER[:3], row, ROWS[1][:3], delimiter=delimiter))
    articles, rejects = contents(list(read_slots([path])))
    assert ([a.title for a in articles], rejects) == ([" ".join(row[2].split()), "1984"], [])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"https://c.example/,2024-03-05,a,b,c,d,e", "7 columns where the header has 6"),
        (b'https://c.example/,2024-03-05,"Cut', "quoted field"),
        (b"https://c.example/,45356.6", "neither a stamp"),
        (b"https://c.example/,05/03/2024", "day or its month first"),
        (b",2024-03-05,No link", "URL is missing"),
    ],
)
def test_a_bad_row_is_rejected_alone(read, row, reason):
    articles, [reject] = contents(read(delimited(HEADER) + row + b"\n" + delimited(*ROWS)))
    assert (articles, reject.line, reject.text) == (ARTICLES, 2, row.decode())
    assert reason in reject.reason


def test_dates_in_both_orders_leave_the_unclear_ones_rejected(read):
    days = ["25/03/2024"] * 150 + ["03/25/2024", "05/03/2024"]
    articles, [reject] = contents(read(delimited(HEADER[:2], *enumerate(days))))
    assert ({a.time.date() for a in articles}, reject.line) == ({date(2024, 3, 25)}, 153)


@pytest.mark.parametrize(
    "write", [lambda rows: workbook([HEADER, *rows]), None], ids=["xlsx", "pq"]
)
def test_a_reject_gives_its_row(read, write):
    data = (
        write(with_times("soon", ROWS[1][1])) if write else parquet(COLUMNS | {"url": ["a", None]})
    )
    articles, [reject] = contents(read(data))
    assert (len(articles), reject.line) == (1, 2)


def repeated(value, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, count), [value])


REFUSED = {
    "has no `time` column": lambda: workbook([["url", "title"], ["a", "b"]]),
    "no `time` column": lambda: parquet({"url": ["a"]}),
    "cut-off Parquet": lambda: parquet(COLUMNS)[:-20],
    "cut-off workbook": lambda: with_sheet(b"</sheetData>", b""),
    "cut off": lambda: workbook([HEADER, *ROWS])[:-20],
    "neither an .xlsx": lambda: zipped(zipped(b"a", "a.csv"), "inner.zip"),
    "Entities": lambda: with_sheet(b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet'),
    "XML tags": lambda: with_sheet(b"</row>", b"<c/>" * 2_000_000 + b"</row>"),
    "1,048,576 rows": lambda: with_sheet(b'<row r="3"', b'<row r="4000000000"'),
    "unpacks to more": lambda: with_sheet(b"</row>", b" " * (11 << 20) + b"</row>"),
    "unpacks to": lambda: parquet({"url": repeated("a" * 9999, 2000), "time": repeated("b", 2000)}),
    "unpacks": lambda: parquet({"url": pa.nulls(2 << 20, "string"), "time": pa.nulls(2 << 20)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_damaged_file_or_a_bomb_is_refused_with_the_cause(read, monkeypatch, cause):
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", 10 << 20)
    with pytest.raises(InputError, match=f"mine.*{cause}"):
        read(REFUSED[cause](), "mine")


def test_a_folder_gives_every_format_and_passes_over_other_tables(tmp_path):
    own = json.dumps({"url": "https://c.example/", "time": "2024-04-01"}).encode()
    files = {"a": FORMS["csv"], "b": FORMS["xlsx"], "c": FORMS["parquet"], "d": table(own)}
    strays = {"budget.xlsx": workbook([["Rent"]]), "labels.csv": b"url,story\na,b"}
    for name, data in (files | strays).items():
        (tmp_path / name).write_bytes(data)
    with capture_logs() as logs:
        articles, rejects = contents(list(read_slots([tmp_path])))
    assert (len(articles), rejects) == (7, [])
    assert [entry["file"] for entry in logs] == [str(tmp_path / name) for name in strays]


def test_a_formulas_error_is_no_headline_or_name(read):
    [found], _ = contents(read(delimited(HEADER, [*ROWS[1][:2], "#NAME?", "Lead", "#REF!", ""])))
    assert (found.title, found.text, found.persons) == ("", "Lead", ())


@pytest.mark.parametrize(("column", "warnings"), [("Tytuł", 1), ("Headline", 0)])
def test_a_table_whose_headlines_are_not_found_says_so(read, column, warnings):
    with capture_logs() as logs:
        list(read(delimited([*HEADER[:2], column], ROWS[1][:3])))
    assert sum("named title" in each["event"] for each in logs) == warnings
