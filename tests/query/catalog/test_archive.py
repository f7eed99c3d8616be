import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner
from msgspec.structs import replace

from newsvec.cli import main
from newsvec.errors import NotFoundError, StorageError
from newsvec.query import news as read_api
from newsvec.query.catalog import archive, retention
from newsvec.query.news import News
from newsvec.streams.storage.connection import Connection
from newsvec.streams.storage.folder import read_folder
from tests.support.news import START, article, publish, published, slot
from tests.support.web import first_slot

pytestmark = pytest.mark.slow

DAY = timedelta(days=1)
TWO_SLOTS = 2 / 96
FIXTURE = Path(__file__).parents[2] / "fixtures/archive-1/archive.db.zst"

FIRST = first_slot(START)
FLOOD = FIRST.articles[0]
LATE = replace(
    article("Marrowby harbour stays closed by river floods, says quayside", "late.example"),
    **{name: getattr(FLOOD, name) for name in ("persons", "organizations", "locations")},
    time=START + DAY / 24,
)
FILLERS = ("Comet seen", "Cheese prize", "Chess final", "Opera tour", "Tax vote", "Zoo opens")


def follow(data, *slots, **settings):
    slots = [replace(each, origin="english") for each in slots]
    publish(data, slots, live=True, retention_days=TWO_SLOTS, **settings)


def days(*numbers):
    return [slot(article(FILLERS[n % 6], f"site{n}.example", START + n * DAY)) for n in numbers]


@pytest.fixture(autouse=True)
def short_stream(monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 1)


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    data = tmp_path_factory.mktemp("begun")
    follow(data, FIRST, slot(LATE))
    return data


@pytest.fixture
def data(begun, tmp_path):
    return shutil.copytree(begun, tmp_path / "data")


def asked(data, question):
    with read_folder(data) as folder, closing(News(folder)) as news:
        return question(news)


def listed(news, **filters):
    return [story.id for story in news.stories(news.filters(**filters), "largest").stories]


def shown(news):
    """What a reader sees of the flood, as far as the archive keeps it."""
    story, reports = news.story(FLOOD.id), news.story_articles(FLOOD.id).articles
    span = {"since": "2026-03-02", "until": "2026-03-02"}
    return (
        (story.headline, story.articles, story.sources, story.coverage, story.profile.first),
        [(r.id, r.url, r.title, r.time, [copy.url for copy in r.reprints]) for r in reports],
        news.first_reports([story.id]),
        news.headline(LATE.id),
        news.coverage(news.filters(q="harbour", **span)),
        [
            listed(news, q='"bursts its banks" quayside', **span),
            listed(news, entity="Orla Venn", source="copy.example", min_sources=4),
        ],
    )


@pytest.mark.parametrize("later", [(4, 5), (4, 5, 6, 7)], ids=["partly removed", "all removed"])
def test_a_story_outlives_its_records_and_the_catalog_though_nobody_was_reading(data, later):
    before = asked(data, shown)
    assert before[-1] == [[FLOOD.id]] * 2
    shutil.rmtree(data / "catalog")
    (data / archive.FILE).unlink()
    follow(data, *days(*later))
    kept = {record["id"] for record in published(data, "articles")}
    assert (FLOOD.id in kept, LATE.id in kept) == (False, len(later) == 2)
    for _ in range(2):
        assert asked(data, shown) == before
        assert asked(data, lambda news: news.story(FLOOD.id).archived) == (len(later) > 2)
        assert asked(data, lambda news: listed(news, q="Pellam")) == []
        shutil.rmtree(data / "catalog")


def test_search_with_dates_finds_an_archived_story(data):
    follow(data, *days(4, 5, 6, 7))
    found = CliRunner().invoke(main, ["search", "quayside", "--until=2026-03-02", f"--data={data}"])
    assert found.stdout.startswith(f"Story {FLOOD.id}")
    assert LATE.url in found.stdout


@pytest.mark.parametrize("stop_at", ["_archive", "_cool"])
def test_records_stay_until_they_can_be_archived(data, monkeypatch, stop_at):
    before = asked(data, shown)

    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(retention.Archivist, stop_at, full)
        follow(data, *days(4, 5, 6, 7))
    assert published(data, "articles")[0]["id"] == FLOOD.id
    follow(data, *days(8))
    assert len(published(data, "articles")) == 3
    assert asked(data, shown) == before


def test_history_ends_by_the_amount_of_newer_news_and_not_by_its_dates(data):
    follow(data, *days(4, 5, 6, 7), history_days=TWO_SLOTS)
    follow(data, *days(200))
    assert asked(data, lambda news: listed(news, q="harbour")) == [FLOOD.id]
    follow(data, *days(201))
    assert asked(data, lambda news: listed(news, q="harbour")) == []
    with pytest.raises(NotFoundError):
        asked(data, lambda news: news.story(FLOOD.id))
    with closing(sqlite3.connect(data / archive.FILE)) as db:
        assert db.execute("SELECT 1 FROM kept UNION SELECT 1 FROM keys").fetchall() == []


@pytest.mark.parametrize("later", [(4, 5), (4, 5, 6, 7)], ids=["partly removed", "all removed"])
def test_a_forgotten_article_leaves_the_archive(data, later):
    follow(data, *days(*later))
    headline = asked(data, lambda news: news.story(FLOOD.id).headline)
    gone = [each for each in (*FIRST.articles, LATE) if each.title == headline]
    variants = [each.url.replace("https://", "http://www.") for each in gone]
    said = CliRunner().invoke(main, ["forget", f"--data={data}", *variants]).stderr
    assert said.count("Forgot") >= len(gone) > 0
    for _ in range(2):
        story, reports, *_ = asked(
            data, lambda news: (news.story(FLOOD.id), news.story_articles(FLOOD.id))
        )
        assert headline not in repr((story, reports))
        assert sum(story.coverage.counts) == 5 - len(gone)
        assert asked(data, lambda news: listed(news, source=gone[0].source)) == []
        assert not asked(data, lambda news: news.is_archived(gone[0].url))
        shutil.rmtree(data / "catalog")


def test_a_dashboard_with_a_folder_of_its_own_archives_what_it_sees_removed(data, tmp_path):
    """This is how a cluster's dashboard does it, where no writer can."""

    def through_own_folder():
        with read_folder(data) as folder:
            cluster = Connection(folder.topics, folder.store)
            with closing(News(cluster, tmp_path / "own")) as news:
                return shown(news), news.story(FLOOD.id).archived

    before, _ = through_own_folder()
    follow(data, *days(4, 5, 6, 7))
    assert through_own_folder() == (before, True)
    shutil.rmtree(tmp_path / "own/catalog")
    assert through_own_folder() == (before, True)


def test_a_read_only_folders_archive_is_read_too(data, monkeypatch):
    follow(data, *days(4, 5, 6, 7))
    shutil.rmtree(data / "catalog")
    monkeypatch.setattr(read_api, "is_writable", lambda _: False)
    assert asked(data, lambda news: listed(news, q="harbour")) == [FLOOD.id]
    assert not (data / "catalog").exists()


def test_an_archive_that_cannot_be_read_is_refused_and_left_alone(data):
    with closing(sqlite3.connect(data / archive.FILE)) as db:
        db.execute(f"PRAGMA user_version = {archive.FORMAT + 1}")
    with pytest.raises(StorageError, match="newer newsvec"):
        asked(data, listed)
    (data / archive.FILE).write_bytes(b"no database" * 100)
    with pytest.raises(StorageError, match="damaged"):
        asked(data, listed)
    assert (data / archive.FILE).read_bytes() == b"no database" * 100


def test_an_archive_of_format_1_opens_whole(tmp_path):
    """The fixture is never made again."""
    publish(tmp_path / "other", days(9))
    asked(tmp_path / "other", listed)
    (tmp_path / "other" / archive.FILE).write_bytes(zstandard.decompress(FIXTURE.read_bytes()))
    story, reports, *_, found = asked(tmp_path / "other", shown)
    assert (story[1:3], found) == ((5, 4), [[FLOOD.id]] * 2)
    urls = [url for _, own, _, _, copies in reports for url in (own, *copies)]
    assert sorted(urls) == sorted(each.url for each in (*FIRST.articles[:4], LATE))
