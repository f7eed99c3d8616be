"""Applies merges to the catalog's articles, tokens and sagas, and reverts those that are undone.

The ids that each record names are kept, so the outcome depends only on stories' latest revisions.
"""

from newsvec.models.match import merge_path
from newsvec.query.catalog.database import Database, as_json, insert, select
from newsvec.query.catalog.search_index import copy_tokens, remove_copies

_WITH_THEIR_PARTS = """
    WITH RECURSIVE family (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT stories.id FROM family JOIN stories ON named_target = family.id)
    SELECT json_array(id, coalesce(merged_into, id)) item FROM family JOIN stories USING (id)"""

_TARGETS = """
    WITH RECURSIVE above (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT named_target FROM above JOIN stories USING (id))
    SELECT json_array(id, named_target) item FROM above JOIN stories USING (id)
    WHERE named_target IS NOT NULL"""

_LONGEST_CHAIN = 8

# A saga is named after its first story, and goes where that story goes.
_FOLLOW = """
    UPDATE stories SET saga = moved.next FROM (
        SELECT first.id, coalesce(kept.saga, first.saga, first.id) next FROM stories first
        LEFT JOIN stories kept ON kept.id = first.merged_into
        WHERE first.id IN (
            SELECT saga FROM stories WHERE id IN (SELECT value FROM json_each(:ids))
            UNION ALL SELECT id FROM stories
                WHERE merged_into IN (SELECT value FROM json_each(:ids))
            UNION ALL SELECT value FROM json_each(:ids))) moved
    WHERE moved.next != moved.id AND saga = moved.id"""

# The stories whose saga may have come by way of some others.
_LED = """
    WITH RECURSIVE led (id) AS (
        SELECT value FROM json_each(:ids)
        UNION SELECT stories.id FROM led JOIN stories ON named_saga = led.id
        UNION SELECT stories.id FROM led JOIN stories ON merged_into = led.id)
    SELECT json_quote(id) item FROM led"""


def follow_merges(db: Database, changed: list[str]) -> list[str]:
    """Point stories whose `named_target` has changed, and their parts, at where they now belong.

    Return those that have left the story that they were part of.
    """
    if not changed:
        return []
    homes = dict(select(db, tuple[str, str], _WITH_THEIR_PARTS, {"ids": as_json(changed)}))
    targets = dict(select(db, tuple[str, str], _TARGETS, {"ids": as_json(list(homes))}))
    paths = {story: merge_path(story, targets) for story in homes}
    moves = [(id, homes[id], path[-1]) for id, path in paths.items() if path[-1] != homes[id]]
    for statement in (
        """UPDATE members SET story = column3 FROM ({values})
           WHERE story = column2 AND named = column1""",
        "UPDATE stories SET merged_into = nullif(column3, id) FROM ({values}) WHERE id = column1",
    ):
        insert(db, statement, moves)
    remove_copies(db, paths)
    copy_tokens(db, [story for story, _, home in moves if home != story])
    return [story for story, path in paths.items() if homes[story] not in path]


def follow_sagas(db: Database, changed: list[str], parted: list[str]) -> None:
    """Move the stories of each saga whose first story has joined another, or was merged into it.

    Those that went with one of `parted`, whose merges were undone, start again from their records.
    """
    if parted:
        led = select(db, str, _LED, {"ids": as_json(parted)})
        again = "UPDATE stories SET saga = named_saga WHERE id IN (SELECT value FROM json_each(?))"
        db.execute(again, [as_json(led)])
        changed = changed + led
    for _ in range(_LONGEST_CHAIN):
        if not db.execute(_FOLLOW, {"ids": as_json(changed)}).rowcount:
            break
