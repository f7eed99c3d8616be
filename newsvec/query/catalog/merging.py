"""Moves articles and their terms when stories merge, and back when a merge is undone.

What each record names is kept, so the outcome depends only on each story's latest revision.
"""

from newsvec.models.match import merge_path
from newsvec.query.catalog.database import Database, as_json, insert, select
from newsvec.query.catalog.filing import lend_terms, take_back_terms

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
    take_back_terms(db, paths)
    lend_terms(db, [story for story, _, home in moves if home != story])
    return [story for story, path in paths.items() if homes[story] not in path]
