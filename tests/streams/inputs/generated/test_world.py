import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone
from statistics import fmean, median

import pytest

from newsvec.streams.inputs.generated import World
from newsvec.streams.inputs.generated.world import EVENTS_PER_SLOT, slot_number
from newsvec.streams.slot import SLOT_LENGTH

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def slot():
    return World(1, rhythm=0).slot(NOON)


def reports_by_story(world, slots):
    first = slot_number(NOON)
    return Counter(key for n in range(slots) for key in world.stories(first + n, False))


def test_a_slot_depends_on_its_seed_and_time_alone():
    expected = World(3, 40).slot(NOON)
    World(3, 40).slot(NOON + timedelta(days=9))
    elsewhere = (NOON + timedelta(minutes=14)).astimezone(timezone(timedelta(hours=5.75)))
    assert World(3, 40).slot(elsewhere) == expected
    assert World(4, 40).slot(NOON)[0].article.title != expected[0].article.title


@pytest.mark.slow
def test_another_process_generates_the_same_slot():
    code = "import datetime; from newsvec.streams.inputs.generated import World;"
    code += f"print(ascii(World(3, 40).read({NOON!r})))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == ascii(World(3, 40).read(NOON))


@pytest.mark.parametrize("size", [0, 1, 2, 7, 25])
@pytest.mark.parametrize("reprint_share", [0, 0.16, 0.9])
def test_a_slot_of_any_size_has_that_many_distinct_articles(size, reprint_share):
    world = World(0, size, rhythm=0, reprint_share=reprint_share)
    slots = [world.slot(NOON + n * SLOT_LENGTH) for n in range(8)]
    assert len({each.article.id for slot in slots for each in slot}) == 8 * size


def test_the_volume_follows_the_day():
    world = World(0, 100)
    volumes = [world.volume(slot_number(NOON) + n, False) for n in range(96)]
    assert (min(volumes), round(fmean(volumes)), max(volumes)) == (65, 100, 135)


def test_a_reprint_repeats_an_earlier_article_on_another_site():
    world = World(2, 150)
    sites, checked = defaultdict(set), 0
    for n in range(6):
        for each in world.slot(NOON + n * SLOT_LENGTH):
            copy = each.story, each.article.names, each.article.tone
            if not each.reprint:
                assert copy not in sites
                sites[copy].add(each.article.source)
            elif n >= 4:
                assert len(sites[copy]) == 1
                assert each.article.source not in sites[copy]
                checked += 1
    assert checked > 30


def test_a_sixth_are_reprints_and_most_others_stand_alone(slot):
    assert fmean(each.reprint for each in slot) == pytest.approx(0.16, abs=0.01)
    sizes = Counter(each.story for each in slot if not each.reprint)
    assert 0.7 < sum(size == 1 for size in sizes.values()) / sizes.total() < 0.92


def test_event_ids_are_a_noisy_sign_of_the_story(slot):
    linked = [each for each in slot if each.article.events]
    assert len(linked) / len(slot) == pytest.approx(0.43, abs=0.07)
    assert median(len(each.article.events) for each in linked) == pytest.approx(3, abs=1)
    ids = [event for each in linked for event in each.article.events]
    older = fmean(event // EVENTS_PER_SLOT < slot_number(NOON) for event in ids)
    assert older == pytest.approx(0.62, abs=0.1)
    same_story = [
        a.story == b.story
        for n, a in enumerate(linked)
        for b in linked[:n]
        if not (a.reprint or b.reprint) and set(a.article.events) & set(b.article.events)
    ]
    assert 0.15 < fmean(same_story) < 0.85


def test_a_template_is_one_sites_and_each_notice_is_its_own_story(slot):
    notices = [each for each in slot if each.template and not each.reprint]
    assert len({each.story for each in notices}) == len(notices) > 30
    assert len({(each.topic, each.article.source) for each in notices}) == 3


def test_every_site_is_fictional_and_every_blank_is_filled(slot):
    assert all(each.article.source.endswith(".example") for each in slot)
    assert not [each for each in slot if re.search(r"[][{}]", each.article.title)]


def test_new_names_keep_coming(slot):
    today = {name for each in slot for name in each.article.names}
    later = World(1, 300).slot(NOON + timedelta(days=2))
    assert 0.7 < fmean(name not in today for each in later for name in each.article.names) < 0.97


def test_story_sizes_have_a_heavy_tail_unless_the_day_is_quiet():
    sizes = sorted(reports_by_story(World(0), 96).values())
    assert median(sizes) == 1
    assert sizes[-1] > 300
    assert max(reports_by_story(World(0, largest_story=5), 96).values()) < 25


def test_a_burst_breaks_at_its_slot_and_fades():
    world = World(0, 200, rhythm=0, bursts=(NOON,))
    story, cast = world.burst(NOON)
    before, during, after = (
        [e for e in world.slot(NOON + n * SLOT_LENGTH) if e.story == story and not e.reprint]
        for n in (-1, 0, 24)
    )
    assert (len(before), len(during), len(after)) == (0, 16, 2)
    assert sum(cast.persons[0] in each.article.names for each in during) > 8


def test_the_translated_feed_has_the_same_stories_in_other_languages():
    world = World(0, 100, bursts=(NOON,))
    story, cast = world.burst(NOON)
    reports = [each.article for each in world.slot(NOON, translated=True) if each.story == story]
    titles = {article.language: article.title for article in reports}
    assert titles.keys() == {"spa", "fra", "ara", "zho"}
    assert re.match("[\u0600-\u06ff]", titles["ara"])
    assert re.match("[\u4e00-\u9fff]", titles["zho"])
    assert sum(cast.persons[0] in article.names for article in reports) > len(reports) / 2
