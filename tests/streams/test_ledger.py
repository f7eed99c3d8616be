from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from newsvec.streams.ledger import ALL_TABLES, Ledger, Span
from newsvec.streams.slot import Slot
from newsvec.streams.storage import store as codec
from tests.support.gdelt_rows import at

LACKS = [(), ("mentions",), ("export",), ("mentions", "export"), ALL_TABLES]


def slot(index, lacking=()):
    return Slot(origin="english", time=at(index), missing="gkg" in lacking, lacking=lacking)


def times(spans):
    return [time for span in spans for time in span.times()]


@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from(LACKS), st.integers(0, 1))))
def test_runs_say_the_same_as_an_entry_for_each_slot(notes):
    ledger, plain = Ledger(), {}
    ledger.note(slot(-5))
    for index, lacking, hours in notes:
        before = plain.get(at(index))
        plain[at(index)] = set(lacking) if before is None else before & set(lacking)
        changed = ledger.note(slot(index, lacking), now=at(4 * hours))
        assert changed == (plain[at(index)] != before)
    ledger = codec.unpack(codec.pack(ledger), Ledger, "ledger")
    coverage = ledger.origins["english"]
    missing = sorted(time for time, lacking in plain.items() if "gkg" in lacking)
    week = Span(at(0), at(8))
    assert times(coverage.uncovered(week)) == [time for time in week.times() if time not in plain]
    assert [(time, set(hole.lacking)) for hole in coverage.holes for time in hole.times()] == [
        (time, lacking) for time, lacking in sorted(plain.items()) if lacking
    ]
    assert times(span for _, span in ledger.gaps()) == missing
    assert ledger.missing_slots == len(missing)
    assert ledger.last_slot == max(plain.keys() - set(missing), default=at(-5))


def test_a_hole_is_given_up_only_after_48_hours():
    ledger = Ledger()
    ledger.note(slot(0, ALL_TABLES), now=at(1))
    coverage = ledger.origins["english"]
    assert not coverage.is_overdue(at(0), now=at(1) + timedelta(hours=48))
    assert coverage.is_overdue(at(0), now=at(1) + timedelta(hours=49))
    coverage.abandon(at(0))
    assert ledger.gaps() == [("english", Span(at(0), at(1)))]


def test_months_of_a_bad_feed_leave_a_small_ledger():
    ledger, sizes, slots = Ledger(), [], 60 * 96
    for index in range(slots):
        lacking = {0: ALL_TABLES, 5: ("mentions",)}.get(index % 10, ())
        ledger.note(slot(index, lacking), now=at(index))
        ledger.origins["english"].abandon(at(index - 200))
        if index in (slots // 2 - 1, slots - 1):
            sizes.append(len(codec.pack(ledger)))
    assert sizes[0] == sizes[1] < 8000
    assert ledger.missing_slots == slots // 10
