"""The API, the feed and an open page, as a merge is made and undone."""

from playwright.sync_api import expect

from newsvec.streams.storage.folder import write_folder
from tests.support.catalog import CRUE, FLOOD, records, story
from tests.support.web import Served


def announce(path, *batches):
    with write_folder(path) as folder:
        for batch in batches:
            folder.topics.publish(batch)


def test_a_story_that_is_given_back_has_its_page_and_its_entry_again(tmp_path, page):
    merge = {"stories": [story(CRUE, 2, merged_into=FLOOD), story(FLOOD, 2, sources=2)]}
    announce(tmp_path, records(FLOOD), records(CRUE), merge)
    with Served(tmp_path) as served, page.context.new_page() as larger:
        assert served.wait_for(2).get(f"/api/stories/{CRUE.id}")["id"] == FLOOD.id
        assert CRUE.id not in served.client.get("/feed.atom").text
        pages = {CRUE.title: page, FLOOD.title: larger}
        for first in (CRUE, FLOOD):
            pages[first.title].goto(f"{served.url}story/{first.id}")
            expect(pages[first.title].locator(".reports h3")).to_have_count(2)
        announce(tmp_path, {"stories": [story(FLOOD, 3), story(CRUE, 3)]})
        for title, shown in pages.items():
            expect(shown.locator("h1")).to_have_text(title)
            expect(shown.locator(".reports h3")).to_contain_text([title])
            expect(shown.locator(".reports h3")).to_have_count(1)
        assert f"urn:newsvec:story:{CRUE.id}" in served.client.get("/feed.atom").text
