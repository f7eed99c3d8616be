from collections import Counter, defaultdict
from datetime import timedelta
from random import Random

import pytest

from newsvec.evaluation.metrics import b_cubed
from newsvec.models.article import stable_id
from newsvec.models.matching.stories import QUIET_SECONDS
from newsvec.streams.inputs.generated import World
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.matching import Stream, report
from tests.support.news import START, article, generated_slots

SHOOTING = (
    "Two dead, five hurt in shooting at {} nightclub",
    "{} nightclub shooting leaves two dead and five wounded",
    "Police Hunt Gunman After Deadly {} Nightclub Shooting",
)
THEMES = ("KILL", "WOUND", "SECURITY_SERVICES", "TAX_FNCACT_POLICE", "TAX_WEAPONS_GUN")
TOWNS = ("Velm", "Oskarby", "Tarnholt", "Quillan", "Brevik", "Dunmarra", "Ellsby", "Korvath")


def pattern(stream, articles):
    """Number the articles' stories in order of first appearance."""
    numbers = {}
    return [numbers.setdefault(story, len(numbers)) for story in stream.stories(articles)]


def played(articles, at_once):
    stream = Stream()
    for batch in [articles] if at_once else [[each] for each in articles]:
        stream.add(batch)
    return stream


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "fields",
    [
        lambda town: {},
        lambda town: {
            "text": f"A gunman opened fire in a crowded {town} club on Sunday, police said."
        },
        lambda town: {"locations": (f"{town}, Norland", "Norland"), "themes": THEMES},
    ],
    ids=["headline", "lead text", "entities"],
)
def test_two_shootings_in_two_cities_stay_apart(fields, at_once):
    articles = [report(t.format(town), **fields(town)) for t in SHOOTING for town in TOWNS[:2]]
    assert pattern(played(articles, at_once), articles) == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "template",
    [
        "Norvale Capital LLC Buys {n},120 Shares of {name} Inc.",
        "Weather forecast for {name}: sunny with a chance of showers",
    ],
)
def test_a_sites_template_is_no_story(template, at_once):
    articles = [article(template.format(n=n, name=name)) for n, name in enumerate(TOWNS, 1)]
    stream = played(articles, at_once)
    assert len(set(stream.stories(articles))) == len(articles)
    assert not any(stream.matches.values())


def test_pages_whose_titles_differ_in_a_code_are_no_story():
    articles = [report(f"Note {stable_id(str(n))}", themes=("X",)) for n in range(150)]
    assert len(set(played(articles, at_once=True).stories(articles))) == len(articles)


def test_a_reprint_follows_its_original_in_its_batch_or_later():
    articles = [report(SHOOTING[0].format("Velm")) for _ in range(3)]
    stream = played(articles[:2], at_once=True)
    [story] = stream.add(articles[2:]).stories
    assert (story.id, story.articles, story.reprints, story.sources) == (articles[0].id, 3, 2, 1)


def test_a_closed_story_takes_no_more_articles():
    late = START + timedelta(seconds=QUIET_SECONDS) + SLOT_LENGTH
    articles = [report(SHOOTING[0].format("Velm")), report(SHOOTING[1].format("Velm"), late)]
    assert pattern(played(articles, at_once=False), articles) == [0, 1]


def test_two_stories_merge_when_later_reports_show_them_to_be_one():
    early = [
        report("Mayor Ila Talvik resigns"),
        report("Audit finds millions missing from Oskarby harbour fund"),
    ]
    stream = played(early, at_once=False)
    assert pattern(stream, early) == [0, 1]
    later = [
        report(
            "Mayor Ila Talvik resigns as audit finds millions missing from Oskarby harbour fund"
        ),
        report("Millions missing from Oskarby harbour fund, audit finds: mayor Ila Talvik resigns"),
        report("Oskarby harbour fund audit: mayor Ila Talvik resigns over missing millions"),
    ]
    changed = [story for each in later for story in stream.add([each]).stories]
    [gone] = [story for story in changed if story.merged_into]
    assert {gone.id, gone.merged_into} == {each.id for each in early}
    assert (changed[-1].id, changed[-1].articles) == (gone.merged_into, 5)


def test_one_article_about_two_events_does_not_merge_them():
    articles = [report(title.format(town)) for town in TOWNS[:2] for title in SHOOTING]
    articles.append(report("Two dead in each of Velm and Oskarby nightclub shootings"))
    stream = played(articles, at_once=False)
    assert len(stream.matches[articles[-1].id]) > 3
    assert pattern(stream, articles[:-1]) == [0, 0, 0, 1, 1, 1]


def test_two_days_editions_stay_apart_although_later_reports_are_like_both():
    title = "Velm lottery winning numbers for March {}"
    days = [
        article(title.format(n + 2), "lotto.example", START + timedelta(days=n)) for n in (0, 1)
    ]
    stream = played(days, at_once=False)
    for ending in ("are in", "announced", "revealed"):
        stream.add([report(f"Velm lottery winning numbers for March {ending}", days[1].time)])
    assert pattern(stream, days) == [0, 1]


def reports_of_one_death(count):
    """Generated headlines in many wordings, of which some repeat."""
    rng = Random(count)
    parts = (
        ("Mira Talvik", "Singer Mira Talvik", "Pop star Mira Talvik", "Music legend Talvik"),
        ("dies", "has died", "is dead", "passes away", "found dead", "dead"),
        ("at 71", "aged 71", "at home in Velm", "after short illness", "in Velm hospital", ""),
        ("family says", "agent confirms", "fans mourn", "tributes pour in", "reports say", ""),
        ("", "on Monday", "overnight", "weeks before tour", "after fifty-year career"),
    )
    return [" ".join(map(rng.choice, parts)) for _ in range(count)]


@pytest.mark.parametrize("slots", [1, 40])
@pytest.mark.parametrize(
    "titles",
    [
        pytest.param(reports_of_one_death(500), id="500"),
        pytest.param(reports_of_one_death(4000), id="4000", marks=pytest.mark.slow),
        pytest.param(reports_of_one_death(1) * 2000, id="identical", marks=pytest.mark.slow),
    ],
)
def test_a_big_event_stays_whole_among_other_news(titles, slots):
    stream, reports, others = Stream(), [], []
    for n, background in enumerate(generated_slots(slots, size=400 // slots)):
        batch = [report(title, background.time) for title in titles[n::slots]]
        stream.add(batch + background.articles)
        reports, others = reports + batch, others + background.articles
    [(story, size)] = Counter(stream.stories(reports)).most_common(1)
    assert size >= 0.95 * len(reports)
    assert story not in stream.stories(others)


@pytest.mark.parametrize("slots", [1, 20])
@pytest.mark.parametrize("sites", [5, 100])
def test_a_new_stream_of_one_event_is_one_story(slots, sites):
    stream, reports, titles = Stream(), [], reports_of_one_death(100)
    for slot in range(slots):
        time, own = START + slot * SLOT_LENGTH, range(slot, len(titles), slots)
        stream.add(batch := [article(titles[n], f"site{n % sites}.example", time) for n in own])
        reports += batch
    assert max(Counter(stream.stories(reports)).values()) >= 95


@pytest.mark.slow
def test_no_story_snowballs_over_three_generated_days():
    world, stream, generated = World(11, 60), Stream(), []
    for time in (START + n * SLOT_LENGTH for n in range(3 * 96)):
        generated += (batch := world.slot(time))
        stream.add([each.article for each in batch])
    generated = [each for each in generated if not each.reprint]
    found = stream.stories([each.article for each in generated])
    planted = defaultdict(Counter)
    for story, each in zip(found, generated, strict=True):
        planted[story][each.story] += 1

    large = [stories for stories in planted.values() if stories.total() >= 20]
    assert len(large) > 10
    assert min(max(stories.values()) / stories.total() for stories in large) > 0.7
    figures = b_cubed(found, [each.story for each in generated], [0] * len(found))
    assert figures.precision > 0.95
    assert figures.recall > 0.85
