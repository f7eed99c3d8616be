"""`python -m tests.support.crashing STEP ARGUMENTS...`: newsvec, killed at a step of a commit.

The first checkpoint is let through, so that every run makes progress and dies in its second.
"""

import os
import signal
import sys

from newsvec.cli import main
from newsvec.query.rebuild import Migration
from newsvec.streams.storage.folder.database import Database
from newsvec.streams.storage.parquet import ParquetParts
from newsvec.workers.local import pipeline
from newsvec.workers.retention import Retention

# What a statement holds, as (its SQL, the start of its first parameter).
STEPS = {
    "articles": ("INSERT INTO pages", "articles"),
    "vectors": ("INSERT INTO pages", "vectors"),
    "matches": ("INSERT INTO pages", "matches"),
    "slot": ("INSERT INTO pages", "slots"),
    "ledger": ("REPLACE INTO state", "ingest/ledger"),
    "model": ("REPLACE INTO state", "learner/model"),
    "window": ("REPLACE INTO state", "matcher/window"),
    "before-commit": ("REPLACE INTO state", "retention/articles"),
    "after-commit": ("PRAGMA freelist_count", ""),
}


def after(owner, name, action):
    original = getattr(owner, name)

    def wrapped(*arguments):
        result = original(*arguments)
        action(*arguments[1:])
        return result

    setattr(owner, name, wrapped)


def crash_at(step):
    checkpoints = []

    def die():
        if checkpoints:
            os.kill(os.getpid(), signal.SIGKILL)

    def check(sql, first="", *_):
        if sql.startswith(STEPS[step][0]) and str(first).startswith(STEPS[step][1]):
            die()

    pipeline.CHECKPOINT_ARTICLES = 1
    if step in ("migration", "reembedding"):  # after the second segment, or the second page
        owner, name = (Migration, "_migrated") if step == "migration" else (Retention, "add_to")
        after(owner, name, lambda *_: (die(), checkpoints.append(True)))
        return
    after(Database, "release_space", lambda: checkpoints.append(True))
    if step == "parquet":
        after(ParquetParts, "finish", die)
    else:
        after(Database, "query", check)


if __name__ == "__main__":
    crash_at(sys.argv[1])
    main(sys.argv[2:])
