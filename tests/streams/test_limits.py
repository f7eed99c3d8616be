"""Input at and past each limit, and input that is damaged at random."""

import gzip
import json
import subprocess
import sys
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.errors import InputError
from newsvec.streams import limits
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.parsing import unpack
from newsvec.streams.inputs.parsing.articles import KEYS, article_from_json
from newsvec.streams.slot import Slot
from tests.support.gdelt_rows import at, event_row, gkg_row, mention_row, table, url_of, zipped

BARE = {"url": url_of(1), "time": "2024-03-05T12:00:00Z"}
LINE = json.dumps(BARE).encode()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("limits") / "input"

    def write_and_read(data):
        path.write_bytes(data)
        return list(read_slots([path]))

    return write_and_read


@pytest.mark.parametrize("pack", [zipped, gzip.compress])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", limits.MIB)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        read(pack(table(gkg_row(GCAM="0" * 2 * limits.MIB))))


def test_a_zip_that_understates_its_size_is_damaged(read):
    data = bytearray(zipped(table(gkg_row(GCAM="0" * limits.MIB))))
    data[data.index(b"PK\x01\x02") + 26] = 0
    with pytest.raises(InputError, match="size is wrong"):
        read(data)


def test_a_row_at_the_limit_is_kept_and_a_longer_one_rejected(read):
    room = limits.MAX_ROW_BYTES - len(gkg_row(GCAM=""))
    [slot] = read(
        table(*(gkg_row(n, GCAM="0" * size) for n, size in enumerate([room, room + 1, 0])))
    )
    [reject] = slot.rejects
    assert [article.url for article in slot.articles] == [url_of(0), url_of(2)]
    assert (reject.line, reject.reason) == (2, "the row is longer than 8 MiB")
    assert len(reject.text) == limits.MAX_REJECT_CHARS


def test_a_long_run_of_bad_rows_ends_the_file(read):
    with pytest.raises(InputError, match="over 10,000 bad rows running"):
        read(table(gkg_row(), *[b"junk"] * (limits.MAX_BAD_ROWS_RUNNING + 1)))


@pytest.mark.parametrize(("depth", "rejects"), [(64, 0), (65, 1), (100_000, 1)])
def test_json_nested_too_deeply_is_rejected(read, depth, rejects):
    nested = LINE[:-1] + b', "extra": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"
    [slot] = read(table(LINE, nested))
    assert [r.reason for r in slot.rejects] == ["the JSON is nested more than 64 deep"] * rejects


def test_the_names_that_are_kept_are_the_first_mentioned(read):
    names = ";".join(f"Name {n},{n}" for n in range(5000, 0, -1)) + f";{'x' * 200},0"
    [slot] = read(table(gkg_row(AllNames=names)))
    assert slot.articles[0].names == tuple(f"Name {n + 1}" for n in range(limits.MAX_NAMES))


def test_the_largest_article_stays_well_under_a_megabyte():
    names = [f"{n}".ljust(limits.MAX_NAME_CHARS, "\1") for n in range(500)]
    values = dict.fromkeys(["persons", "organizations", "names", "locations", "themes"], names)
    values |= dict.fromkeys(["title", "text", "source"], "\1" * 100_000)
    values |= {"url": "\1" * limits.MAX_URL_CHARS, "events": [2**62 + n for n in range(5000)]}
    assert 500_000 < len(msgspec.json.encode(article_from_json(BARE | values))) < 600_000
    with pytest.raises(ValueError, match="URL is longer"):
        article_from_json(BARE | {"url": values["url"] + "x"})


CAPPED = """
import resource, sys
from pathlib import Path
import psutil
from newsvec.streams.inputs.files.source import read_slots
list(read_slots([Path(sys.argv[2])]))  # loads the compiled code
cap = psutil.Process().memory_info().data + (180 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
counts = [(len(slot.articles), len(slot.rejects)) for slot in read_slots([Path(sys.argv[1])])]
print(*map(sum, zip(*counts)))
"""


def endless_row():
    yield from (gkg_row(1), b"\n", *[b"x" * limits.MIB] * 250, b"\n", gkg_row(2))


def crowded_rows():
    yield table(gkg_row(1, AllNames="a,1;" * 2_000_000), b"\t" * 8_000_000 + b"x", gkg_row(2))


def unsorted_rows():
    themes = ";".join(f"THEME_{n}" for n in range(100))
    return (table(gkg_row(n, at(n % 500), Themes=themes)) for n in range(40_000))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("chunks", "counts"), [(endless_row, "2 1"), (crowded_rows, "2 1"), (unsorted_rows, "40000 0")]
)
def test_large_input_is_read_within_180_mib(tmp_path, chunks, counts):
    with gzip.open(tmp_path / "input", "wb", compresslevel=1) as file:
        file.writelines(chunks())
    (tmp_path / "small").write_bytes(gkg_row())
    command = [sys.executable, "-c", CAPPED, tmp_path / "input", tmp_path / "small"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.strip() == counts, result.stderr


def assert_can_be_published(slots):
    assert msgspec.json.decode(msgspec.json.encode(slots), type=list[Slot]) == slots


ROWS = [gkg_row(), mention_row(7), event_row(7), LINE]
SPLICES = st.tuples(
    st.integers(0, 700),
    st.integers(0, 20),
    st.binary(max_size=6) | st.sampled_from([b"\t", b'"', b"\n", b";", b"#", b",", b"\xff"]),
)


def spliced(data, splices):
    for start, length, patch in splices:
        start %= len(data) + 1
        data = data[:start] + patch + data[start + length :]
    return data


@given(st.sampled_from(ROWS), st.lists(SPLICES, max_size=4))
def test_a_damaged_row_never_costs_another(read, row, splices):
    first, last = (row.replace(b"news/", b"news/" + key) for key in (b"first", b"last"))
    slots = read(table(first, spliced(row, splices), last))
    assert_can_be_published(slots)
    kept = " ".join(x.url for s in slots for x in (*s.articles, *s.mentions, *s.events))
    assert "news/first" in kept
    assert "news/last" in kept


@given(st.sampled_from([zipped, gzip.compress]), st.lists(SPLICES, min_size=1, max_size=3))
def test_a_damaged_archive_gives_the_right_articles_or_a_refusal(read, pack, splices):
    expected = read(table(gkg_row()))
    with suppress(InputError):
        assert read(spliced(pack(table(gkg_row())), splices)) == expected


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.fixed_dictionaries({"name": inner}),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(sorted(KEYS)), JSON, max_size=3))
def test_any_json_values_give_an_article_or_a_reject(read, values):
    slots = read(table(LINE, json.dumps(BARE | values).encode()))
    assert_can_be_published(slots)
    assert sum(len(slot.articles) + len(slot.rejects) for slot in slots) == 2
