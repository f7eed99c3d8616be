import hashlib
import time
import zipfile
from datetime import UTC, datetime, timedelta
from statistics import fmean

import httpx
import pytest

from newsvec.streams.inputs.files.labels import Label, read_labels
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.generated import World, serve, write_feed, write_slot
from newsvec.streams.inputs.generated.feed import play
from newsvec.streams.slot import SLOT_LENGTH, slot_of

START = datetime(2026, 3, 2, 23, 45, tzinfo=UTC)


def shape(path):
    """Return the means, over a GKG file's articles, of what the pipeline's speed depends on."""
    [slot] = read_slots([path])
    articles = slot.articles
    lists = ("themes", "locations", "persons", "organizations", "names")
    with zipfile.ZipFile(path) as archive:
        raw_bytes = archive.infolist()[0].file_size
    return {
        "raw bytes": raw_bytes / len(articles),
        "zipped bytes": path.stat().st_size / len(articles),
        "distinct names": len({n for a in articles for n in a.names}) / len(articles),
        "distinct themes": len({t for a in articles for t in a.themes}) / len(articles),
        **{key: fmean(len(getattr(a, key)) for a in articles) for key in (*lists, "title", "url")},
    }


@pytest.mark.parametrize("light", [False, True])
def test_the_files_read_back_as_the_slots_that_were_generated(tmp_path, light):
    world = World(5, 60)
    write_feed(world, tmp_path, START, 2, translation=True, light=light)
    expected = [
        world.read(START + n * SLOT_LENGTH, translated)
        for n in range(2)
        for translated in (False, True)
    ]
    assert list(read_slots([tmp_path])) == expected


def test_the_labels_hold_the_truth_of_every_article(tmp_path):
    world = World(5, 30)
    count = write_feed(world, tmp_path / "feed", START, 1, labels=tmp_path / "labels.tsv")
    truth = {each.article.id: Label(each.story, each.reprint) for each in world.slot(START)}
    assert read_labels(tmp_path / "labels.tsv") == truth
    assert count == len(truth)


def test_the_server_gives_sound_zips_that_match_the_list(tmp_path):
    world = World(0, 10)
    write_slot(world, START, tmp_path)
    write_slot(world, START + SLOT_LENGTH, tmp_path, listed=False)
    with serve(tmp_path) as url, httpx.Client(base_url=url, trust_env=False) as client:
        listing = [line.split() for line in client.get("lastupdate.txt").text.splitlines()]
        assert len(listing) == 3
        for size, md5, address in listing:
            name = address.rpartition("/")[2]
            body = client.get(name).content
            assert name.startswith("20260302234500.")
            assert (len(body), hashlib.md5(body).hexdigest()) == (int(size), md5)
            with zipfile.ZipFile(tmp_path / name) as archive:
                assert (archive.namelist(), archive.testzip()) == ([name[:-4]], None)


def test_generated_rows_have_the_shape_of_real_ones(tmp_path, real_data):
    real = shape(real_data / "gdelt/slots/20230702153000.gkg.csv.zip")
    write_slot(World(0, 951, rhythm=0), START, tmp_path)
    assert shape(next(tmp_path.glob("*.gkg.*"))) == pytest.approx(real, rel=0.15)


def test_the_demo_adds_slots_up_to_the_present_and_drops_old_ones(tmp_path):
    head_start = timedelta(hours=8)
    with play(
        tmp_path, seconds_per_slot=0, articles_per_slot=5, head_start=head_start, kept_slots=16
    ) as feed:
        present = f"{feed.since + head_start:%Y%m%d%H%M%S}"
        for _ in range(3000):
            if list(tmp_path.glob(f"{present}.gkg.*")):
                break
            time.sleep(0.01)
        assert httpx.get(feed.url + f"{present}.gkg.csv.zip", trust_env=False).is_success
    stamps = sorted(path.name[:14] for path in tmp_path.glob("*.gkg.*"))
    assert len(stamps) == 16
    assert stamps[-1] <= f"{slot_of(datetime.now(UTC)):%Y%m%d%H%M%S}"
