from datetime import timedelta

import pytest
from msgspec.structs import replace

from newsvec.models.article import places_named_in
from newsvec.models.match import Forgetting
from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.stories import QUIET_SECONDS
from tests.support.matching import member
from tests.support.news import START, article


def story_of(book, *articles, reprints=()):
    """The first article is the most central."""
    story = None
    for each in articles:
        story = book.join(story, member(each, 0.5 if story else 1, reprint=each in reprints))
    return story


def test_a_story_tells_independent_sources_from_reprints():
    first = article("Dam opens at Velm | One", "one.example", persons=("Ila Ren",), tone=-2)
    follow_up = article("Velm dam filling", "one.example", persons=("Bo Tal", "Ila Ren"), tone=4)
    rival = article("Velm gets its dam", "two.example", START + timedelta(hours=2))
    copy = article("Dam opens at Velm", "three.example", tone=-90)
    story = story_of(StoryBook(), first, follow_up, rival, copy, reprints=[copy]).summary()
    assert (story.id, story.articles, story.sources, story.reprints) == (first.id, 4, 2, 1)
    assert (story.headline, story.entities) == ("Dam opens at Velm", ("Ila Ren", "Bo Tal"))
    assert (story.tone, story.first_seen, story.last_seen) == (1, START, rival.time)


def test_a_storys_places_are_those_of_its_headline_and_those_that_many_of_its_articles_name():
    velm, north = "Velm, North, Talland", "North, Talland"
    reports = [("Dam opens at Velm", (velm,)), ("A dam for China too", ("China", north))]
    reports += [(f"The dam, part {n}", (north,) if n < 2 else ()) for n in range(4)]
    articles = [article(title, locations=places) for title, places in reports]
    assert story_of(StoryBook(), *articles).summary().places == (velm, north)
    assert story_of(StoryBook(), *articles[:2]).summary().places == (velm, "China", north)


def headlines(*reports):
    """Return the story's headline after each (title, centrality, language)."""
    book, story, shown = StoryBook(), None, []
    for title, centrality, language in reports:
        each = article(title, language=language)
        story = book.join(story, member(each, centrality))
        shown.append(story.summary().headline)
    return shown


def test_the_headline_keeps_up_with_the_story_and_does_not_flicker():
    early = [(f"Velm votes, part {n}", 0.9, "eng") for n in range(5)]
    late = [(f"Talvik wins, part {n}", 0.85, "eng") for n in range(40)]
    shown = headlines(*early, *late, ("Polls open in Velm", 0.5, "eng"))
    assert shown[-1].startswith("Talvik wins")
    assert len(set(shown[-20:])) < 10


def test_each_language_has_a_headline_of_its_own():
    titles = {"pol": "Tama otwarta", "deu": "Damm offen"}
    articles = [article(title, language=code) for code, title in titles.items()]
    story = story_of(StoryBook(), *articles, article("Der Damm", language="deu")).summary()
    assert story.headlines.keys() == titles.keys()
    assert story.headline == story.headlines["deu"]


def test_an_english_headline_is_preferred():
    polish, english = ("Tama otwarta", 1.0, "pol"), ("Dam opens", 0.6, "eng")
    assert headlines(polish, english, polish) == ["Tama otwarta", "Dam opens", "Dam opens"]


def test_a_merge_keeps_the_larger_id_and_announces_the_other():
    book = StoryBook()
    small = story_of(book, article("Velm dam opens"))
    large = story_of(book, article("A dam for Velm", "a.example"), article("Dam day", "b.example"))
    book.merge(small, large)
    (gone, kept), _ = book.commit(0)
    assert (gone.merged_into, kept.merged_into) == (kept.id, None)
    assert (kept.articles, kept.sources) == (3, 3)
    assert book.current_ids([small.id, large.id]) == [large.id, large.id]


def test_a_story_closes_when_it_goes_quiet():
    story = story_of(StoryBook(), article("Velm dam opens"))
    assert story.is_open_at(START.timestamp() + QUIET_SECONDS)
    assert not story.is_open_at(START.timestamp() + QUIET_SECONDS + 1)


def test_a_story_leaves_with_its_newest_block_unless_an_older_one_still_has_it():
    book = StoryBook()
    story = story_of(book, *(article(f"Velm dam, part {n}") for n in range(5))).id
    for block in range(3):
        book.join(book.find(story), member(article(f"Dam {block}"), 0))
        book.commit(block)
    book.commit(3)  # the newest block never leaves
    book.drop(0)
    assert book.find(story).articles == 8
    book.drop(2)
    assert book.find(story).articles == 7
    book.drop(1)
    assert (book.find(story), book.glance(story), story in book) == (None, None, False)


def test_a_place_is_named_in_a_headline_only_at_the_start_of_a_word():
    places = ["EO", "Kano, Nigeria", "北京"]
    assert places_named_in("CEO visits Kano's port, 访问北京", places) == places[1:]
    assert places_named_in("CEO signs EO", places) == ["EO"]


def story_with_a_late_headline():
    early, late = article("Board fires chief"), article("Chief returns", time=START + timedelta(2))
    book = StoryBook()
    story = book.join(book.join(None, member(early, 0.5)), member(late, 1))
    assert story.summary().headline == "Chief returns"
    return story, early


def test_a_story_that_gives_way_goes_back_to_its_early_headline():
    story, early = story_with_a_late_headline()
    story.give_way_to(7)
    assert story.summary().headline == early.title


@pytest.mark.parametrize("is_forgotten", [True, False])
def test_an_early_headline_that_was_forgotten_or_corrected_does_not_come_back(is_forgotten):
    story, early = story_with_a_late_headline()
    if is_forgotten:
        story.remove(Forgetting(id=early.id, page=early.id), reprint=False)
    else:
        story.update(member(replace(early, title="Board keeps chief"), 0), heads=False)
    story.give_way_to(7)
    assert story.summary().headline == "Chief returns"
