from datetime import UTC, datetime, timedelta

import pytest

from newsvec.models.gist.periods import Calendar

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def closed(days, period="day"):
    """Play slots on the given days from Monday, reloading each time, and list what they close."""
    calendar, labels = Calendar(period, {}), []
    for day in days:
        labels.append(calendar.closes(MONDAY + timedelta(day)))
        calendar.advance(MONDAY + timedelta(day))
        calendar = Calendar(period, calendar.arrays())
    return [label for label in labels if label]


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("day", ["2026-03-02", "2026-03-08", "2026-03-09"]),
        ("week", ["2026-W10", "2026-W11"]),
        ("month", ["2026-03"]),
    ],
)
def test_a_later_period_closes_the_current_one(period, labels):
    assert closed([0, 0.5, 6, 7, 30], period) == labels


def test_late_slots_close_nothing():
    assert closed([0, 1, *[0] * 20, 1, -400, 1, 2]) == ["2026-03-02", "2026-03-03"]


def test_lone_slots_from_the_far_future_are_not_believed():
    assert closed([0, 9000, 0, 9001, 0, 1]) == ["2026-03-02"]


def test_a_long_gap_is_believed_at_its_second_slot():
    assert closed([0, 365, 365, 366]) == ["2026-03-02", "2027-03-02"]


@pytest.mark.parametrize("wrong", [[9000], [0, 9000, 9000], [0, 30]])
def test_the_calendar_comes_back_from_a_wrong_date(wrong):
    assert closed([*wrong, *[1] * 8, 2, 3])[-2:] == ["2026-03-03", "2026-03-04"]


@pytest.mark.parametrize("gap", [-5, -400])
@pytest.mark.parametrize("back", [[0, 1], [1]])
def test_filling_an_old_gap_closes_the_current_period_once(gap, back):
    assert closed([*[0] * 8, *[gap] * 8, *back, 2]) == ["2026-03-02", "2026-03-03"]


def test_a_gap_that_reaches_the_present_still_closes_the_day_that_was_left():
    days = [*[0] * 8, *[-5] * 8, -4, -3, -2, 1, 2]
    assert closed(days) == ["2026-02-25", "2026-03-02", "2026-03-03"]


@pytest.mark.parametrize(
    ("days", "last"),
    [
        ([0, 9000, 9000, *[1] * 8, 2, 9000, 3], ["2026-03-03", "2026-03-04"]),
        ([*[0] * 8, 30, *[1] * 8, 2, 3, 40], ["2026-03-04", "2026-03-05"]),
        ([*[0] * 8, *[-20] * 8, 9000, -19, 1], ["2026-02-10", "2026-03-02"]),
    ],
)
def test_a_wrong_date_is_never_a_day_to_go_back_to(days, last):
    assert closed(days)[-2:] == last
