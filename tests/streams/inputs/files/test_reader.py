import bz2
import gzip
import io
import json
import lzma
import os
import random
import threading
import zipfile

import pytest
from structlog.testing import capture_logs

from newsvec.errors import InputError
from newsvec.streams.inputs.files import source
from newsvec.streams.inputs.files.source import read_slots
from tests.support.faulty_feed import DAMAGE
from tests.support.gdelt_rows import at, gkg_row, mention_row, slot_files, table, url_of, zipped

GKG = "20240305121500.gkg.csv.zip"


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def own(key, time):
    return json.dumps({"url": url_of(key), "time": time.isoformat()}).encode()


def test_a_folder_gives_joined_slots_in_time_order(tmp_path):
    write(tmp_path / "a", slot_files(at(2)) | slot_files(at(0), "translation"))
    write(tmp_path / "b/deep", slot_files(at(0)) | {"own.jsonl": table(own(1, at(1)))})
    (tmp_path / "b/loop").symlink_to(tmp_path)
    fractions = []
    slots = list(read_slots([tmp_path, tmp_path / "a"], fractions.append))
    assert [(slot.time, slot.origin, len(slot.articles)) for slot in slots] == [
        *[(at(0), "english", 2), (at(0), "translation", 2)],
        *[(at(1), "files", 1), (at(2), "english", 2)],
    ]
    for slot in (slots[0], slots[1], slots[3]):
        assert [article.events for article in slot.articles] == [(7,), ()]
        assert (len(slot.events), slot.mentions) == (1, [])
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert any(0.25 < fraction < 0.75 for fraction in fractions)


def test_strays_are_passed_over_with_a_line_where_they_could_be_data(tmp_path):
    listing = f"5 {'a' * 32} http://feed.invalid/{GKG}\n".encode()
    strays = {"lastupdate.txt": listing, ".DS_Store": b"\0", "news.xlsx": b"\xd0\xcf\x11\xe0"}
    with capture_logs() as logs:
        [slot] = read_slots([write(tmp_path, slot_files(at(0)) | strays)])
    assert len(slot.articles) == 2
    assert [entry["file"] for entry in logs] == [str(tmp_path / "news.xlsx")]


def test_a_zip_of_a_folder_is_read_like_the_folder(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("news/gkg.csv", table(gkg_row(1)))
        archive.writestr("news/mentions.csv", table(mention_row(7, 1), mention_row(8, 2)))
        archive.writestr("__MACOSX/news/._gkg.csv", b"\0")
    [slot] = read(buffer.getvalue())
    assert (slot.articles[0].events, [mention.event for mention in slot.mentions]) == ((7,), [8])


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[table(gkg_row())], daemon=True).start()
    [slot] = read_slots([pipe])
    assert len(slot.articles) == 1


def test_a_file_named_for_a_slot_is_not_read_before_its_time(tmp_path):
    slots = read_slots([write(tmp_path, slot_files(at(0)) | slot_files(at(1)))])
    next(slots)
    write(tmp_path, {GKG: zipped(table(gkg_row("rewritten", at(1))))})
    assert next(slots).articles[0].url == url_of("rewritten")


def test_a_rows_own_stamp_counts_over_its_files_name(tmp_path):
    files = {GKG: zipped(table(gkg_row(1, at(-1)), gkg_row(2, at(5)))), **slot_files(at(0))}
    assert [slot.time for slot in read_slots([write(tmp_path, files)])] == [at(-1), at(0), at(5)]


def test_sorting_on_disk_gives_what_sorting_in_memory_gives(tmp_path, monkeypatch):
    keys = random.Random(1).sample(range(200), 200)
    files = {
        "gkg.csv": table(*(gkg_row(key, at(key % 7)) for key in keys), b"bad"),
        "mentions.csv": table(*(mention_row(key, key, at(key % 7)) for key in range(150, 250))),
    }
    in_memory = list(read_slots([write(tmp_path, files)]))
    monkeypatch.setattr(source, "_MEMORY_BYTES", 10_000)
    assert list(read_slots([tmp_path])) == in_memory
    assert [slot.time for slot in in_memory] == [at(index) for index in range(7)]

    monkeypatch.setattr(source, "MAX_SLOT_ROWS", 10)
    in_parts = list(read_slots([tmp_path]))
    assert max(len(slot.articles) for slot in in_parts) == 10
    for kind in ("articles", "mentions", "rejects"):
        parts, wholes = ([x for s in it for x in getattr(s, kind)] for it in (in_parts, in_memory))
        assert parts == wholes


@pytest.mark.parametrize("fault", DAMAGE)
def test_a_damaged_slot_file_stops_the_replay_before_it_starts(tmp_path, fault):
    files = slot_files(at(0)) | slot_files(at(1))
    write(tmp_path, files | {GKG: DAMAGE[fault](files[GKG])})
    with pytest.raises(InputError, match=GKG):
        next(read_slots([tmp_path]))


def test_a_wrong_crc_is_found(read):
    data = bytearray(zipped(table(gkg_row())))
    data[data.index(b"PK\x01\x02") + 16] ^= 1
    with pytest.raises(InputError, match="CRC"):
        read(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n\n", "is empty"),
        (gzip.compress(table(gkg_row()))[:-9], "cut off"),
        (own(1, at(0)).decode().encode("utf-16"), "save it as UTF-8"),
        (b"[" + own(1, at(0)) + b"]", "JSON array"),
        (b'{\n  "url": "a"\n}', "one whole JSON object a line"),
        (b'{"address": "a"}', "no `url` key"),
        (b'{"url": "a"}', r"no usable row \(line 1: the time is missing"),
        (bz2.compress(table(gkg_row())), "unpack it"),
        (lzma.compress(table(gkg_row())), "unpack it"),
        (b"PAR1", "cut-off Parquet"),
        (zipped(b"<Types/>", "[Content_Types].xml"), "workbook"),
        (b"DATE,V2Themes\n20240305120000,STRIKE", "no `url` column.*DocumentIdentifier"),
        (b"My news\nlink;title\na;b", "no `time` column"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"DATE,DocumentIdentifier\n", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(InputError, match=f"mine.*{cause}"):
        read(data, "mine")


def test_a_path_that_is_not_there_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="nowhere cannot be read: No such file"):
        next(read_slots([tmp_path / "nowhere"]))
    with pytest.raises(InputError, match="holds no GDELT table"):
        next(read_slots([tmp_path]))


def test_the_real_slots_are_read_whole(real_data):
    slots = list(read_slots([real_data / "gdelt/slots"]))
    assert [(slot.origin, len(slot.articles), slot.rejects) for slot in slots] == [
        *[("english", 951, []), ("translation", 300, []), ("english", 300, [])]
    ]
    assert len({article.id for slot in slots for article in slot.articles}) == 1551
