import pytest

from newsvec.streams import limits
from newsvec.streams.inputs.gdelt import client
from tests.support.faulty_feed import DAMAGE, OUTAGES
from tests.support.following import Ingest, catch_up, gkg, whole
from tests.support.gdelt_rows import at, gkg_row, stamp, table, zipped


@pytest.mark.parametrize("fault", DAMAGE)
@pytest.mark.parametrize("index", [1, 2], ids=["unlisted", "listed"])
def test_nothing_is_taken_from_a_damaged_file_and_it_is_retried(feed, fault, index):
    feed.fail(gkg(index), fault)
    run = Ingest(feed.url).until_slots(3)
    bad = run.slots[index]
    assert (bad.missing, bad.articles, bad.rejects) == (True, [], [])
    feed.mend()
    assert run.until_slots(4).seen[3:] == whole(index)


def test_a_sound_zip_with_the_wrong_md5_is_not_taken(feed):
    listed = feed.files[gkg(2)]
    feed.files[gkg(2)] = listed.replace(b"table.csv", b"other.csv")
    run = catch_up(feed.url)
    assert run.seen[2] == (at(2), "missing")
    feed.files[gkg(2)] = listed
    assert catch_up(feed.url, run.ledger).seen == whole(2)


@pytest.mark.parametrize("limit", ["DOWNLOAD_BYTES", "FEED_TABLE_BYTES", "FEED_TABLE_ROWS"])
def test_a_file_past_a_limit_is_a_hole(feed, monkeypatch, limit):
    feed.files[gkg(1)] = zipped(table(*(gkg_row(key, at(1)) for key in range(3000))))
    monkeypatch.setattr(limits, f"MAX_{limit}", 2000)
    assert catch_up(feed.url).seen == [*whole(0), (at(1), "missing"), *whole(2)]


def test_a_bad_row_is_rejected_and_the_rest_takes_the_files_stamp(feed):
    feed.files[gkg(1)] = zipped(table(gkg_row(1, at(1)), b"short\trow", gkg_row(2, at(-9))))
    slot = catch_up(feed.url).slots[1]
    assert [article.time for article in slot.articles] == [at(1), at(1)]
    assert [(reject.file, reject.line) for reject in slot.rejects] == [(gkg(1), 2)]


@pytest.mark.parametrize("fault", [*OUTAGES, "html"])
def test_a_failing_server_is_retried_and_never_read_as_no_news(feed, monkeypatch, fault):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.2)
    for name in ("lastupdate.txt", gkg(1), f"{stamp(at(1))}.mentions.*"):
        feed.fail(name, fault, times=1)
    run = catch_up(feed.url)
    assert run.seen == whole(0, 1, 2)
    assert run.slots[1].articles[0].events == (7,)


def test_one_file_that_always_fails_becomes_a_hole(feed):
    feed.fail(gkg(1), "500")
    assert catch_up(feed.url).seen == [*whole(0), (at(1), "missing"), *whole(2)]
