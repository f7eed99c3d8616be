import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from newsvec.streams.inputs.gdelt.client import DamagedError
from newsvec.streams.inputs.gdelt.download import parse_listing
from tests.support.gdelt_rows import at


def line(name):
    return f"120 {'AB' * 16} http://feed.invalid/gdeltv2/{name}\r\n".encode()


def test_a_short_line_is_skipped_with_a_log_line():
    data = b"http://feed.invalid/gdeltv2/\n\n" + line("20240305120000.gkg.csv.zip")
    with capture_logs() as logs:
        listing = parse_listing(data, "english")
    assert {str(name): checksum for name, checksum in listing.checksums.items()} == {
        "20240305120000.gkg.csv.zip": (120, "ab" * 16)
    }
    assert [entry["line"] for entry in logs] == ["'http://feed.invalid/gdeltv2/'"]


def test_the_newest_slot_is_that_of_the_articles_if_they_are_listed():
    events = line("20240305121500.export.CSV.zip")
    assert parse_listing(events, "english").newest == at(1)
    assert parse_listing(events + line("20240305120000.gkg.csv.zip"), "english").newest == at(0)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html> Not here </html>",
        line("29990101000000.gkg.csv.zip"),
        line("20241305120000.gkg.csv.zip"),
        line("20240305120000.translation.gkg.csv.zip"),
    ],
)
def test_a_list_that_names_no_usable_slot_is_damaged(data):
    with pytest.raises(DamagedError):
        parse_listing(data, "english")


@given(st.binary())
def test_junk_beside_a_good_line_changes_nothing(junk):
    data = line("20240305120000.gkg.csv.zip") + junk
    assert parse_listing(data, "english").newest == at(0)


def test_real_lists_are_read(real_data):
    data = (real_data / "gdelt/slots/lastupdate-translation.txt").read_bytes()
    listing = parse_listing(data, "translation")
    for name, checksum in listing.checksums.items():
        assert (real_data / "gdelt/slots" / str(name)).stat().st_size == checksum.size
    assert len(listing.checksums) == 3
