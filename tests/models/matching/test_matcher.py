from collections import Counter
from copy import deepcopy
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from newsvec.models.features.terms import Features
from newsvec.models.matching import window
from newsvec.models.matching.matcher import WindowMatcher
from tests.support.matching import Stream, empty_matcher, odd_articles, report
from tests.support.news import START, article, generated_slots


@pytest.mark.parametrize("block_rows", [100, window.BLOCK_ROWS])
def test_a_restored_window_matches_as_the_one_that_wrote_it(monkeypatch, block_rows):
    monkeypatch.setattr(window, "BLOCK_ROWS", block_rows)
    stream, segments = Stream(), []
    for slot in generated_slots(8, size=80):
        restored, features = empty_matcher(), Features(slot.articles)
        restored.restore(deepcopy(segments))
        expected = stream.add(slot.articles)
        found = restored.add(features, stream.trainer.model.embed(features), slot.time)
        segments.append(expected.segment)
        assert (found.matches.published, found.stories) == (
            expected.matches.published,
            expected.stories,
        )
        assert found.segment.stories == expected.segment.stories
        np.testing.assert_equal(asdict(found.segment.rows), asdict(expected.segment.rows))
    assert sum(map(len, found.matches.published)) > 20


def test_a_match_says_what_the_two_share_and_gives_no_light_word_as_a_reason():
    first = report("Mayor of Velm opens the new dam", persons=("Ila Ren",), events=(3, 7))
    second = report("The new dam of Velm is opened by mayor", persons=("Ila Ren",), events=(7, 9))
    [[match], _] = Stream().add([first, second]).matches.published
    assert (match.id, match.url, match.evidence.events) == (second.id, second.url, (7,))
    assert {"Ila Ren", "Velm"} <= set(match.evidence.names)
    assert "dam" in match.evidence.words
    assert not {"of", "the"} & set(match.evidence.words)


def test_an_article_names_its_best_match_in_its_story_whatever_the_threshold():
    stream, articles = Stream(), generated_slots(1, size=300)[0].articles
    stream.matcher = WindowMatcher(window_hours=72, threshold=1, max_matches=1)
    outcome = stream.add(articles)
    stories = dict(zip((each.id for each in articles), stream.stories(articles), strict=True))
    sizes = Counter(stories.values())
    assert any(match and match.score < 1 for match in outcome.matches.joined)
    for story, match in zip(stories.values(), outcome.matches.joined, strict=True):
        assert stories[match.id] == story if match else sizes[story] == 1


def test_articles_without_terms_match_nothing_and_each_begin_a_story():
    stream, articles = Stream(), [report("") for _ in range(4)]
    for batch in (articles[:1], articles[1:3], [report("Dam opens"), articles[3]]):
        assert not any(stream.add(batch).matches.published)
    assert len(set(stream.stories(articles))) == 4


@settings(max_examples=15)
@given(st.lists(odd_articles(surrogates=False), min_size=1, max_size=5, unique_by=lambda a: a.id))
def test_any_articles_are_counted_once_even_if_they_come_again(articles):
    stream = Stream()
    for _ in range(2):
        assert sum(story.articles for story in stream.add(articles).stories) == len(articles)


def test_articles_that_come_again_keep_their_story_and_count_once():
    stream, (first, second, third) = Stream(), (each.articles for each in generated_slots(3, 150))
    outcomes = [stream.add(first), stream.add(second)]
    stories = stream.stories(first)
    before = {story.id: story for outcome in outcomes for story in outcome.stories}

    again = stream.add(first)
    assert stream.stories(first) == stories
    assert outcomes[0].new.any()
    assert not again.new.any()
    assert again.segment.rows.reprint.tolist() == outcomes[0].segment.rows.reprint.tolist()
    assert {story.id: story for story in again.stories} == {
        f"{story:016x}": before[f"{story:016x}"] for story in stories
    }

    outcomes += [stream.add(second + third)]
    latest = {story.id: story for outcome in outcomes for story in outcome.stories}
    counted = sum(story.articles for story in latest.values() if not story.merged_into)
    assert counted == len(first + second + third)
    for id, matches in stream.matches.items():
        assert len({id, *(match.id for match in matches)}) == 1 + len(matches)


def test_an_article_that_comes_again_does_not_replace_the_story_that_it_began(monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 1)
    headline, stream = "Floods close Marrowby harbour as river bursts its banks", Stream()
    days = [article(headline, f"{n}.example", START + timedelta(days=n)) for n in range(6)]
    for each in days:
        [before] = stream.add([each]).stories
    assert (before.id, before.articles, len(stream.matcher.window)) == (days[0].id, 6, 5)
    again = replace(days[0], title="Live: the latest news", time=days[-1].time)
    assert stream.add([again]).stories == [before]
