from tests.support.matching import Stream
from tests.support.news import generated_slots


def test_articles_that_come_again_keep_their_story_and_count_once():
    stream, (first, second, third) = Stream(), (each.articles for each in generated_slots(3, 150))
    outcomes = [stream.add(first), stream.add(second)]
    stories = stream.stories(first)
    before = {story.id: story for outcome in outcomes for story in outcome.stories}

    again = stream.add(first)
    assert stream.stories(first) == stories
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
