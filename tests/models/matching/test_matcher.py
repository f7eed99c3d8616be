from datetime import timedelta

from msgspec.structs import replace

from newsvec.models.matching import window
from tests.support.matching import Stream
from tests.support.news import START, article, generated_slots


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
