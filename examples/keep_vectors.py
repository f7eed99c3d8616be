"""Keep newsvec's vectors in a SQLite file of your own. Run it again, and it goes on from there.

python examples/keep_vectors.py DATA_FOLDER vectors.db [--follow]
"""

import sqlite3
import sys

import newsvec

if len(sys.argv) < 3:
    sys.exit(__doc__)
data, out, *flags = sys.argv[1:]
store = sqlite3.connect(out, isolation_level=None)
store.execute("PRAGMA journal_mode = WAL")
store.execute("CREATE TABLE IF NOT EXISTS vectors (id TEXT PRIMARY KEY, url, model, vector BLOB)")

# The group's name is kept in the file, so that a new file starts from the oldest record.
store.execute("CREATE TABLE IF NOT EXISTS subscriber AS SELECT hex(randomblob(8)) AS name")
[(group,)] = store.execute("SELECT 'keeper-' || name FROM subscriber")

# For a cluster, give kafka="HOST:PORT" instead of data=. The group's position moves past a record
# only when the next is asked for, so a crash repeats a few records and never skips one.
added = 0
for record in newsvec.subscribe("vectors", data=data, group=group, follow="--follow" in flags):
    row = record.id, record.url, record.model, record.array.tobytes()
    # After a change of model, `newsvec reembed` sends each article again with a new vector.
    known = store.execute("SELECT 1 FROM vectors WHERE id = ?", [record.id]).fetchone()
    store.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)
    added += not known
print(f"Added {added} vectors to {out}")
