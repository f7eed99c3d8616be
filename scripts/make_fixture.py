"""Saves a small data folder of generated news in today's format, for tests/fixtures."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from newsvec.streams.storage.store import FORMAT
from tests.support.news import START, digests, generated_slots, publish

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"


def main() -> None:
    """Write the folder's database, and what a later release must find in it."""
    target = FIXTURES / f"format-{FORMAT}"
    target.mkdir(parents=True)
    slots = generated_slots(3, size=12, start=START + timedelta(minutes=90))  # across midnight
    with TemporaryDirectory() as scratch:
        data, compact = Path(scratch, "data"), Path(scratch, "compact.db")
        for end in (2, 3):
            publish(data, slots[:end], live=True)
        with closing(sqlite3.connect(data / "newsvec.db")) as database:
            database.execute("VACUUM INTO ?", [str(compact)])
        (target / "newsvec.db.zst").write_bytes(zstandard.compress(compact.read_bytes(), 19))
        (target / "digests.json").write_text(json.dumps(digests(data), indent=2) + "\n")


if __name__ == "__main__":
    main()
