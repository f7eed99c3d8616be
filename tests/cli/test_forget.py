import json
from contextlib import nullcontext
from itertools import islice

import pandas as pd
import pytest
from click.testing import CliRunner

import newsvec
from newsvec.alerts.courier import delivering
from newsvec.cli import main
from newsvec.cli.read import in_words
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.slot import POSTED, SLOT_LENGTH
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.state import read_progress
from newsvec.workers.local.runtime import LocalRuntime
from tests.support.alerts import RECALL, Webhook, breaking, watchlists
from tests.support.forgetting import ALONE, LATER, LEAD, OTHERS, URLS, VARIANT, at, news, traces_in
from tests.support.insights import CAST, is_the_wave, news_with_a_burst, reports
from tests.support.news import START, everything, numbered, publish, published, slot
from tests.support.services import wait_until
from tests.support.web import Served
from tests.support.writer import running_writer


def command(data, *arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--data", str(data)])
    assert result.exit_code == 0, result.output
    return result.stderr


def latest_story(data, id):
    return [story for story in published(data, "stories") if story["id"] == id][-1]


@pytest.fixture
def data(tmp_path):
    publish(tmp_path / "data", news())
    before = everything(tmp_path / "data")
    for topic in ("articles", "vectors", "matches", "events", "stories", "rejects"):
        assert traces_in(before[topic])
    assert latest_story(tmp_path / "data", LEAD.id)["articles"] == 4
    return tmp_path / "data"


@pytest.mark.parametrize("writer", [running_writer, nullcontext])
def test_nothing_that_is_served_or_exported_has_a_trace(data, writer):
    story, other = f"/api/stories/{LEAD.id}", f"/api/articles/{OTHERS[0].id}"
    paths = [story, f"{story}/articles", f"{other}/matches", "/api/stories", "/api/articles"]
    paths += ["/api/search?q=Marrowby+floods", "/feed.atom"]
    paths += [f"/api/records/{topic}" for topic in ("articles", "vectors", "matches", "stories")]
    with Served(data) as served, writer(data):

        def shown():
            return [served.client.get(path).raise_for_status().text for path in paths]

        served.wait_for(5)
        assert all(map(traces_in, shown()))
        assert len(served.get("/api/stories", q=["Xyzzyman", "Plughson"])["stories"]) == 2
        assert traces_in(served.get("/api/entities", name="Orla Venn")["stories"])
        said = command(data, "forget", *URLS)
        served.wait_for(2)
        wait_until(lambda: served.get(story)["articles"] == 2, "the story's new revision", 30)
        assert not traces_in(shown())
        assert not traces_in(served.get("/api/entities", name="Orla Venn")["stories"])
        assert not served.get("/api/stories", q=["Xyzzyman", "Plughson"])["stories"]
        assert len(served.get("/api/stories", q="closure")["stories"]) == 1
        for path in (f"/api/articles/{LEAD.id}", f"/api/stories/{ALONE.id}"):
            assert served.client.get(path).status_code == 404
        assert not traces_in(served.client.post("/api/embed", json={"title": LEAD.title}).text)
    assert sorted(said.splitlines()) == sorted(f"Forgot {a.url}" for a in (LEAD, ALONE, VARIANT))
    files = [data / f"{name}.parquet" for name in ("articles", "stories", "matches")]
    command(data, "export", files[0], "--stories", files[1], "--matches", files[2])
    tables = [pd.read_parquet(file) for file in files]
    assert list(map(len, tables)) == [2, 1, 2]
    assert not traces_in([table.to_dict() for table in tables])


def test_the_topics_lose_it_and_its_story_goes_on_under_another_headline(data):
    command(data, "forget", *URLS)
    topics = everything(data)
    assert not traces_in(topics)
    assert LEAD.id not in json.dumps(topics["events"])
    story = latest_story(data, LEAD.id)
    assert (story["articles"], story["reprints"], story["sources"]) == (2, 0, 2)
    assert "Orla Venn" in topics["stories"][0]["entities"]
    assert story["headline"] in [each.title for each in OTHERS]
    removals = list(newsvec.subscribe("removals", data=data, follow=False))
    assert {r.id: r.stories for r in removals} == {
        LEAD.id: (),
        VARIANT.id: (),
        ALONE.id: (ALONE.id,),
    }
    assert "forgotten" in in_words(removals[0])[0]
    with read_folder(data) as folder:
        assert read_progress(folder.store).last_slot == START + SLOT_LENGTH


def test_it_stays_out_after_a_restart_a_replay_and_retention(data):
    command(data, "forget", *URLS, "https://secret.example/coming")
    coming = at("https://secret.example/coming", "Xyzzyman again", LATER.time)
    retitled = at("https://m.secret.example/flood", "Xyzzyman's new headline", LATER.time)
    publish(data, [*news(), slot(LATER, coming, retitled)])
    with read_folder(data) as folder:  # the stored records, and not only what is read of them
        assert read_progress(folder.store).counts["articles"] == 6
        newest = next(folder.topics._read("matches", {0: 5}, follow=False)).values
    assert not traces_in(newest)
    assert {m["id"] for m in json.loads(newest[0])["matches"]} == {each.id for each in OTHERS}
    assert latest_story(data, LEAD.id)["articles"] == 3
    loaded = newsvec.load(data=data)
    assert len(hits := loaded.search(LEAD.title)) == 3
    assert not traces_in([hits, loaded.match(LEAD.title)])
    assert not loaded.similar(LEAD.id)
    publish(data, numbered(5, 6, 7, origin="posted"), live=True, retention_days=0)
    assert len(published(data, "removals")) == 4
    assert "already forgotten" in command(data, "forget", LEAD.url)
    with Served(data) as served, running_writer(data):
        answer = served.client.post("/api/articles", json=[{"url": VARIANT.url}]).json()
    assert answer["rejects"] == [{"line": 1, "reason": "the URL was forgotten"}]


def test_a_reprint_takes_over_from_its_original_and_keeps_the_same_words(tmp_path):
    copy = at("https://copy.example/1", LEAD.title, persons=LEAD.persons, locations=LEAD.locations)
    publish(tmp_path, [slot(LEAD, copy)])
    command(tmp_path, "forget", LEAD.url)
    story = latest_story(tmp_path, LEAD.id)
    assert [story[key] for key in ("articles", "reprints", "sources")] == [1, 0, 1]
    assert story["headline"] == LEAD.title
    command(tmp_path, "forget", copy.url)
    assert published(tmp_path, "stories") == []


def test_a_name_from_its_own_text_leaves_its_storys_earlier_revisions(tmp_path):
    titles = [*RECALL, "Example Motors to recall 400,000 cars over brakes, says Zorblat Quenby"]
    *others, gone = (at(f"https://site{n}.example/1", each) for n, each in enumerate(titles))
    publish(tmp_path, [slot(*others, gone)])
    [story] = published(tmp_path, "stories")
    assert "Zorblat Quenby" in story["entities"]
    command(tmp_path, "forget", gone.url)
    assert "Quenby" not in json.dumps(published(tmp_path, "stories"))


def test_an_alert_that_waits_in_the_outbox_loses_its_headline_and_link(tmp_path):
    posted, data = slot(*breaking(RECALL[:2]).articles, origin=POSTED, live=True), tmp_path / "data"
    with Webhook() as hook:
        watched = watchlists(
            tmp_path, f'[[watch]]\nname = "Example Motors"\nnotify = ["{hook.address}"]'
        )
        hook.status = 500
        with write_folder(data) as folder:
            runtime = LocalRuntime(folder, PipelineSettings(), watchlists=watched)
            runtime.run([SlotSource([posted])])
        command(data, "forget", *[each.url for each in posted.articles])
        hook.status = 200
        with write_folder(data) as folder, delivering(folder.store, watched):
            wait_until(lambda: hook.received, "the alert", 20)
    [sent] = hook.received
    assert sent["title"] == "Example Motors"
    assert sent["message"].startswith("New story, 2 sources\nAlert ")


def test_a_burst_loses_the_headline(tmp_path):
    slots = news_with_a_burst()
    publish(tmp_path, slots)
    *_, headline = filter(is_the_wave, (b["headline"] for b in published(tmp_path, "bursts")))
    command(tmp_path, "forget", *[a.url for s in slots for a in s.articles if a.title == headline])
    publish(
        tmp_path, [slot(*reports(12, slots[-1].time + SLOT_LENGTH, **CAST), origin=slots[0].origin)]
    )
    bursts = published(tmp_path, "bursts")
    assert bursts[-1]["revision"] == len(slots) + 2
    assert all(burst["headline"] not in (headline, "") for burst in bursts)


def test_a_group_and_the_catalog_keep_their_places_when_their_last_record_changes(data, caplog):
    def follow():
        return newsvec.subscribe("matches", data=data, group="mine", follow=False)

    with Served(data) as served:
        served.wait_for(5)
    assert len(list(islice(follow(), 3))) == 3
    command(data, "forget", *URLS)
    assert [record.id for record in follow()] == [each.id for each in OTHERS]
    assert list(follow()) == []
    with Served(data) as served:
        served.wait_for(2)
    assert "gone" not in caplog.text
    assert "rebuilt" not in caplog.text
