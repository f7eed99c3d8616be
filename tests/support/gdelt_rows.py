"""Small, fictional rows and files in GDELT's formats."""

import io
import zipfile
from datetime import UTC, datetime

from newsvec.streams.inputs.parsing.gdelt_tables import FileName
from newsvec.streams.slot import SLOT_LENGTH

START = datetime(2024, 3, 5, 12, 0, tzinfo=UTC)
GKG_HEADER = (  # noqa: SIM905
    "GKGRECORDID DATE SourceCollectionIdentifier SourceCommonName DocumentIdentifier Counts "
    "V2Counts Themes V2Themes Locations V2Locations Persons V2Persons Organizations "
    "V2Organizations V2Tone Dates GCAM SharingImage RelatedImages SocialImageEmbeds "
    "SocialVideoEmbeds Quotations AllNames Amounts TranslationInfo Extras"
).split()


def at(index):
    """The time of the slot `index` slots after START."""
    return START + index * SLOT_LENGTH


def stamp(time):
    return f"{time:%Y%m%d%H%M%S}"


def url_of(key):
    return f"https://www.gazette.example/news/{key}"


def gkg_row(key=0, time=START, title="Ferry strike ends in Port Ansel", **columns):
    """One line without its end. `columns` replace fields, by their names in GKG_HEADER."""
    values = {
        "GKGRECORDID": f"{stamp(time)}-{key}",
        "DATE": stamp(time),
        "SourceCollectionIdentifier": "1",
        "SourceCommonName": "gazette.example",
        "DocumentIdentifier": url_of(key),
        "Themes": "STRIKE;MARITIME;",
        "V2Themes": "MARITIME,90;STRIKE,12;STRIKE,300;",
        "Locations": "4#Port Ansel, Coast, Veldoria#VD#VD01#1.5#2.5#-77;1#Ostrel#OS#OS#3#4#OS",
        "V2Locations": "1#Ostrel#OS#OS##3#4#OS#410;"
        "4#Port Ansel, Coast, Veldoria#VD#VD01#9#1.5#2.5#-77#25",
        "Persons": "ivo brandt;mara quill",
        "V2Persons": "Ivo Brandt,1200;Mara Quill,95;Mara Quill,2000",
        "Organizations": "harbour union",
        "V2Organizations": "Harbour Union,60",
        "V2Tone": "-1.5,2,3.5,5.5,20,0.5,412",
        "GCAM": "wc:412,c1.1:3",
        "AllNames": "Port Ansel,25;Harbour Union,60;Mara Quill,95;Ivo Brandt,1200",
        "Extras": f"<PAGE_TITLE>{title}</PAGE_TITLE>",
    }
    return _line((values | columns).get(name, "") for name in GKG_HEADER)


def mention_row(event, key=0, time=START):
    start = [event, stamp(time), stamp(time), 1, "gazette.example", url_of(key)]
    return _line([*start, 1, -1, 10, 20, 1, 50, 2500, -1.5, "", ""])


def event_row(event, time=START, code="043"):
    values = {0: event, 1: stamp(time)[:8], 6: "UNION", 16: "VELDORIA", 26: code, 28: code[:2]}
    values |= {30: 2.8, 52: "Port Ansel", 56: 1.5, 57: 2.5, 59: stamp(time), 60: url_of(0)}
    return _line(values.get(column, "") for column in range(61))


def _line(values):
    return b"\t".join(v if isinstance(v, bytes) else str(v).encode() for v in values)


def table(*rows):
    return b"".join(row + b"\n" for row in rows)


def zipped(data, name="table.csv"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def slot_files(time, feed="english"):
    """A slot's zips by name: two articles, of which the first mentions event 7."""
    first, second = (f"{feed}-{stamp(time)}-{n}" for n in (0, 1))
    tables = {
        "export": table(event_row(7, time)),
        "mentions": table(mention_row(7, first, time)),
        "gkg": table(gkg_row(first, time), gkg_row(second, time)),
    }
    return {str(FileName(time, feed, name)): zipped(data) for name, data in tables.items()}
