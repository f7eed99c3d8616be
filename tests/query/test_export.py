import base64

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from newsvec.cli import main
from newsvec.errors import StorageError
from newsvec.models.match import after_merges
from newsvec.query.export import export_articles
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.subscriber import subscribe
from tests.support.news import generated_slots, publish, published


def exported(data):
    export_articles(read_folder(data).topics, data / "out.parquet", lambda *_: None)
    return pd.read_parquet(data / "out.parquet")


def tables(data):
    stories, matches = data / "stories.parquet", data / "matches.parquet"
    arguments = ["export", data / "out.parquet", "--data", data]
    arguments += ["--stories", stories, "--matches", matches]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    return pd.read_parquet(stories).set_index("id", drop=False), pd.read_parquet(matches)


def test_each_article_is_one_row_with_its_published_vector(tmp_path):
    slots = generated_slots(2)
    publish(tmp_path, slots)
    table, articles = exported(tmp_path), [each for slot in slots for each in slot.articles]
    assert list(table)[:8] == ["id", "url", "title", "source", "time", "story", "model", "vector"]
    for column in ("persons", "organizations", "locations", "names"):
        assert list(map(tuple, table[column])) == [getattr(each, column) for each in articles]
    for column in ("id", "url", "title", "source", "time", "language"):
        assert list(table[column]) == [getattr(each, column) for each in articles]
    last = published(tmp_path, "vectors")[-1]
    vector = np.frombuffer(base64.b64decode(last["vector"]), last["dtype"])
    assert np.array_equal(table["vector"].iloc[-1], vector)


def test_merged_stories_are_followed_and_repeated_records_count_once(tmp_path):
    publish(tmp_path, generated_slots(1))
    before = exported(tmp_path)
    a, b, c = [s for s in subscribe("stories", data=tmp_path, follow=False) if not s.merged_into][
        :3
    ]
    again = {t: list(subscribe(t, data=tmp_path, follow=False)) for t in ("vectors", "matches")}
    with write_folder(tmp_path) as folder:
        merges = [replace(a, merged_into=b.id), replace(b, merged_into=c.id)]
        folder.topics.publish({"stories": merges, **again})
    expected = [c.id if story in (a.id, b.id) else story for story in before["story"]]
    assert list(exported(tmp_path)["story"]) == expected
    stories, matches = tables(tmp_path)
    assert sorted(stories["id"]) == sorted(set(expected))
    assert {a.id, b.id} <= set(stories.loc[c.id, "merged"])
    story_of = dict(zip(before["id"], expected, strict=True))
    assert sorted(
        matches[["id", "story", "match_id", "match_story", "score"]].values.tolist()
    ) == sorted(
        [r.id, story_of[r.id], m.id, story_of[m.id], m.score]
        for r in again["matches"]
        for m in r.matches
    )
    assert len(matches) > 10


def test_merges_that_loop_still_end():
    assert after_merges("a", {"a": "b", "b": "a"}) == "b"


def test_no_articles_make_an_empty_table_and_a_bad_path_a_clear_error(tmp_path):
    publish(tmp_path, [])
    assert exported(tmp_path).shape == (0, 14)
    assert [each.shape for each in tables(tmp_path)] == [(0, 14), (0, 11)]
    with pytest.raises(StorageError, match="No such file"):
        export_articles(read_folder(tmp_path).topics, tmp_path / "no" / "x", lambda *_: None)
