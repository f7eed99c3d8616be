import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.streams.inputs.parsing.times import parse_time
from tests.support.gdelt_rows import at, gkg_row, table


@pytest.fixture(autouse=True, scope="module")
def _host_is_not_on_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-05T14:30:00Z", " 2024-03-05 14:30 ", "2024-03-05T16:30:00.000000000+02:00"),
        *("2024-03-05 14:30:00 UTC", "2024/03/05 14:30", "2024-3-5 2:30 PM", "05.03.2024 14:30"),
        *("20240305143000", 20240305143000, 20240305143000.0, "202403051430", "20240305T143000Z"),
        *(1709649000, "1709649000.0", 1709649000000, 1709649000000000, 1709649000000000000),
        *("Tue, 05 Mar 2024 09:30:00 EST", "March 5, 2024 at 2:30 pm", "5 Mar 2024 16:30 GMT+2"),
        "Tue Mar 05 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        *("Tue, 05 Mar 2024 08:30:00 CST", "Tue, 5 Mar 2024 09:30 CDT", "05 Mar 2024 14:30:00 UT"),
        *("Tue, 05 Mar 24 14:30:00 GMT", "Tue, 05 Mar 24 14:30:00 -0000", "2024-03-05 14:30 UT"),
        "2024-03-05T15:30:00+01:00[Europe/Paris]",
        datetime(2024, 3, 5, 14, 30, tzinfo=UTC),
    ],
)
def test_each_spelling_gives_the_same_time_in_utc(value):
    assert parse_time(value).isoformat() == "2024-03-05T14:30:00+00:00"


@pytest.mark.parametrize("value", ["2024-03-25", 20240325, "25/03/2024", "3/25/2024"])
def test_a_day_starts_at_midnight(value):
    assert parse_time(value) == datetime(2024, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("05/03/2024", "day or its month first"),
        ("25/03/24", "four-digit year"),
        ("25/03/24 10:00 -2000", "four-digit year"),
        ("14:30", "four-digit year"),
        ("March 2024", "not a whole date"),
        ("2024-03", "not a whole date"),
        ("2024-03-05 14:30 IST", "zone IST"),
        ("2024-03-05 14:30 CST", "zone CST"),
        ("2.02403E+13", "rounded by a spreadsheet"),
        (45356.6, "neither a stamp nor Unix time, and may be a spreadsheet's day number"),
        (0, "neither a stamp nor Unix time"),
        ("0001-01-01T00:00:00Z", "before 1900"),
        *((value, "not a time") for value in ("2024-13-05", "yesterday", "", None, True)),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(value, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(value)


@given(st.integers(10**9, 2 * 10**9 - 1), st.integers(-48, 56))
def test_any_time_survives_the_usual_formats(seconds, quarters):
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(minutes=15 * quarters)))
    for text in (seconds, seconds * 1000, moment.isoformat(), format_datetime(moment)):
        assert parse_time(text) == moment


@given(st.text("0123456789-+:./ TZeMar", max_size=30))
def test_any_text_gives_utc_or_a_value_error(text):
    with suppress(ValueError):
        assert parse_time(text).tzinfo is UTC


def test_slots_do_not_depend_on_the_hosts_zone(read):
    slots = read(table(gkg_row(1, at(777)), gkg_row(2, at(778))))
    assert [slot.time for slot in slots] == [at(777), at(778)]


@pytest.mark.parametrize(
    "stamp",
    [
        "20,240,305,143,000",
        "20.240.305.143.000",
        "20\xa0240\xa0305\xa0143\xa0000",
        "2,0240305143000E+13",
    ],
)
def test_a_stamp_that_a_spreadsheet_formatted_as_a_number_keeps_its_time(stamp):
    assert parse_time(stamp) == datetime(2024, 3, 5, 14, 30, tzinfo=UTC)
