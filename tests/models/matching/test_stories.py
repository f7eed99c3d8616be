from datetime import timedelta

from newsvec.models.matching.stories import QUIET_SECONDS, StoryBook
from tests.support.news import START, article


def story_of(book, *articles, reprints=()):
    story = None
    for each in articles:
        story = book.join(story, each, reprint=each in reprints, support=0)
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


def test_a_merge_keeps_the_larger_id_and_announces_the_other():
    book = StoryBook()
    small = story_of(book, article("Velm dam opens"))
    large = story_of(book, article("A dam for Velm", "a.example"), article("Dam day", "b.example"))
    book.merge(small, large)
    changed, encoded = book.take_changes()
    book.file(0, encoded)
    gone, kept = changed
    assert (gone.merged_into, kept.merged_into) == (kept.id, None)
    assert (kept.articles, kept.sources) == (3, 3)
    assert book.current_ids([small.id, large.id]) == [large.id, large.id]


def test_a_story_closes_when_it_goes_quiet():
    story = story_of(StoryBook(), article("Velm dam opens"))
    assert story.is_open_at(START.timestamp() + QUIET_SECONDS)
    assert not story.is_open_at(START.timestamp() + QUIET_SECONDS + 1)
