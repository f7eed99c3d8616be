from datetime import timedelta

from newsvec.models.matching import window
from newsvec.query import search
from newsvec.streams.storage.folder import read_folder
from tests.support.news import START, article, publish, slot


def test_live_news_is_found_after_a_long_backfill_of_old_news(tmp_path, monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 1)
    monkeypatch.setattr(search, "_BATCHES_A_READ", 2)
    live = article("Floods close Marrowby harbour")
    old = [article(f"Pellam votes {n}", time=START - timedelta(days=90 - 5 * n)) for n in range(6)]
    publish(tmp_path, map(slot, [live, *old]))
    with read_folder(tmp_path) as folder:
        [group] = search.search(folder, "Marrowby floods")
    assert [found.title for found in group.articles] == [live.title]
