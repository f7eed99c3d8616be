"""Every saved format opens whole. The fixtures are never made again."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import newsvec
from newsvec.models.pretrained import pretrained
from newsvec.query.news import News
from newsvec.streams.records import space_of
from newsvec.streams.storage.folder import read_folder
from newsvec.streams.storage.store import FORMAT, format_of
from tests.support.news import digests, publish, published, slot
from tests.support.upgrading import FIXTURES, article_of, copy_of, unpack_fixture


@pytest.fixture(params=range(1, FORMAT + 1), ids="format-{}".format)
def stored(request, tmp_path):
    """A saved folder, as the release that wrote it left it."""
    fixture = FIXTURES / f"format-{request.param}"
    if request.param == FORMAT and not fixture.exists():
        pytest.skip("save this format with `python -m scripts.make_fixture`")
    data = unpack_fixture(request.param, tmp_path / "data")
    assert digests(data) == json.loads((fixture / "digests.json").read_text())
    return data


def articles_in(data):
    return list(map(article_of, newsvec.subscribe("articles", data=data, follow=False)))


def test_a_stored_folder_opens_whole_and_its_stories_go_on(stored):
    before = {topic: published(stored, topic) for topic in ("vectors", "matches", "stories")}
    old, period = articles_in(stored), newsvec.load(data=stored).entity_vectors("2026-03-02")
    publish(stored, [slot(*map(copy_of, old), time=old[-1].time)], retention_days=1e5)

    after = {topic: published(stored, topic) for topic in before}
    assert all(after[topic][: len(before[topic])] == before[topic] for topic in before)
    last = {story["id"]: story for story in before["stories"]}
    for was, copy in zip(before["matches"], after["matches"][len(old) :], strict=True):
        assert was["id"] in [match["id"] for match in copy["matches"]]
        assert copy["story"] == (last[was["story"]]["merged_into"] or was["story"])
    for story in after["stories"][len(before["stories"]) :]:
        was = last[story["id"]]
        assert story["articles"] == 2 * was["articles"]
        assert all(story[key] == was[key] for key in ("headline", "first_seen", "sources"))
    model = after["vectors"][-1]["model"]
    assert (model[:6], model[-2:]) == (pretrained().digest, "-4")

    kept = newsvec.load(data=stored).entity_vectors("2026-03-02")
    assert kept.space == period.space == space_of(before["vectors"][0]["model"])
    assert kept.names == period.names != []
    assert np.array_equal(kept.vectors, period.vectors)


def test_a_reader_that_comes_first_changes_nothing_and_sees_what_a_writer_will(stored):
    old, file = articles_in(stored), (stored / "newsvec.db").read_bytes()
    early = newsvec.load(data=stored)
    seen = (
        early.model.name,
        early.embed(old),
        early.match(copy_of(old[0])),
        early.similar(old[5].id),
    )
    with read_folder(stored) as folder:
        assert old[0].id in [
            found.id for found in News(folder).search_stories(old[0].title)[0].articles
        ]
    assert len(early.keyed_vectors()) > 0
    assert (stored / "newsvec.db").read_bytes() == file

    publish(stored, [])
    news = newsvec.load(data=stored)
    now = news.model.name, news.embed(old), news.match(copy_of(old[0])), news.similar(old[5].id)
    np.testing.assert_equal(now, seen)

    publish(stored, [slot(copy_of(old[-1]))])
    early.refresh()
    assert early.model.name == published(stored, "vectors")[-1]["model"]
    assert copy_of(old[-1]).id in [hit.id for hit in early.similar(old[-1].id)]


def test_a_folder_that_was_written_to_names_todays_format(stored):
    publish(stored, [])
    with closing(sqlite3.connect(stored / "newsvec.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        values = database.execute("SELECT value FROM state WHERE key LIKE 'matcher/%'")
        assert {format_of(value) for (value,) in values} == {FORMAT}
