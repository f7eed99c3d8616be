import os
import sqlite3
from contextlib import closing

import pytest

from newsvec.errors import FellBehindError, LostRecordsError, StorageError
from newsvec.streams.records import RejectRecord
from newsvec.streams.storage.folder import read_folder, size_in_bytes, write_folder
from tests.support.news import START, remove_everything


def rejects(*texts):
    fields = {"file": "f", "line": 1, "reason": "r", "published_at": START, "backfill": False}
    return [RejectRecord(id=text[:16], text=text, **fields) for text in texts]


def count(topics, start=None):
    return sum(len(page.values) for page in topics.read("rejects", start))


def test_a_second_writer_is_refused_while_readers_are_welcome(tmp_path):
    with write_folder(tmp_path) as folder:
        folder.topics.publish({"rejects": rejects("a")})
        with pytest.raises(StorageError, match="Another newsvec"), write_folder(tmp_path):
            pass
        assert count(read_folder(tmp_path).topics) == 1


def test_records_and_state_take_effect_together_or_not_at_all(tmp_path):
    def write(folder):
        with folder.database.transaction():
            folder.topics.publish({"rejects": rejects("a")})
            folder.store.commit({"key": b"value"})
            assert count(read_folder(tmp_path).topics) == 0
            raise KeyboardInterrupt

    with write_folder(tmp_path) as folder:
        with pytest.raises(KeyboardInterrupt):
            write(folder)
        assert (count(folder.topics), folder.store.get("key")) == (0, None)


@pytest.mark.parametrize("size", [0, 10, 3 << 20])
def test_a_value_of_any_size_comes_back_and_a_reader_then_sees_the_next(tmp_path, size):
    with write_folder(tmp_path) as folder, read_folder(tmp_path) as reader:
        for value in (os.urandom(size), bytearray(size), None):
            folder.store.commit({"key": value})
            assert folder.store.get("key") == reader.store.get("key") == value


def test_reading_where_there_is_no_data_says_how_to_get_some_and_creates_nothing(tmp_path):
    with pytest.raises(StorageError, match="newsvec replay"):
        read_folder(tmp_path / "typo")
    assert not list(tmp_path.iterdir())


def test_retention_frees_disk_and_tells_a_reader_that_fell_behind(tmp_path):
    with write_folder(tmp_path) as folder:
        folder.topics.publish({"rejects": rejects(*(os.urandom(2000).hex() for _ in range(2500)))})
    full = size_in_bytes(tmp_path)
    with write_folder(tmp_path) as folder:
        remove_everything(folder.topics)
        folder.database.release_space()
        assert folder.topics.publish({"rejects": rejects("new")}).offsets == {"rejects": {0: 2501}}
        assert count(folder.topics) == count(folder.topics, {0: 2500}) == 1
        with pytest.raises(FellBehindError, match="2,490 records"):
            count(folder.topics, {0: 10})
    assert size_in_bytes(tmp_path) < full / 20


def test_a_folder_from_a_newer_version_is_refused_and_left_as_it_is(tmp_path):
    with write_folder(tmp_path) as folder:
        folder.database.query("PRAGMA user_version = 99")
    before = (tmp_path / "newsvec.db").read_bytes()
    with pytest.raises(StorageError, match="newer newsvec"), write_folder(tmp_path):
        pass
    with pytest.raises(StorageError, match="newer newsvec"):
        read_folder(tmp_path)
    assert (tmp_path / "newsvec.db").read_bytes() == before


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "newsvec.db").write_text("not a database, " * 100)
    with pytest.raises(StorageError, match=r"newsvec\.db.*damaged"):
        read_folder(tmp_path)


def test_a_damaged_page_is_an_error_and_never_a_wrong_record(tmp_path):
    with write_folder(tmp_path) as folder:
        folder.topics.publish({"rejects": rejects("some text")})
    with closing(sqlite3.connect(tmp_path / "newsvec.db")) as raw, raw:
        [(lines,)] = raw.execute("SELECT lines FROM pages")
        raw.execute("UPDATE pages SET lines = ?", [lines[:40] + b"?" + lines[41:]])
    with pytest.raises(StorageError, match="damaged at record 0"):
        count(read_folder(tmp_path).topics)


def test_a_reader_passes_over_old_gaps_and_is_told_of_one_that_opens_before_it(tmp_path):
    with write_folder(tmp_path) as folder:
        topics = folder.topics
        _, old, _, new, _ = [topics.publish({"rejects": rejects(text)}) for text in "abcde"]
        topics.remove(old)
        assert count(topics) == 4
        pages = topics.read("rejects")
        assert [next(pages).position for _ in "ac"] == [{0: 1}, {0: 3}]
        topics.remove(new)
        with pytest.raises(FellBehindError):
            next(pages)


def test_a_follower_notices_that_its_file_was_deleted(tmp_path):
    with write_folder(tmp_path) as folder:
        folder.topics.publish({"rejects": rejects("a")})
    with read_folder(tmp_path) as reader:
        pages = reader.topics.read("rejects", follow=True)
        next(pages)
        (tmp_path / "newsvec.db").unlink()
        with pytest.raises(LostRecordsError, match="deleted or replaced"):
            next(pages)
