from itertools import combinations
from random import Random

import pytest
from msgspec.structs import replace

from newsvec.query.catalog import articles, retention, stories
from newsvec.query.catalog.filters import Filters
from newsvec.query.catalog.stories import rank
from tests.support.catalog import CRUE, FLOOD, HOUR, RAIN, VOTE, placed, records, story
from tests.support.news import START, article


def joins(one, first):
    return {"articles": records(one)["articles"], "matches": [placed(one, first)]}


def told(*changes):
    return {"stories": list(changes)}


def held(news, first):
    return {report.id for report in news.ask(articles.reports, first.id, 999).articles}


def test_an_undone_merge_gives_back_articles_terms_and_parts_but_not_what_came_since(news):
    news.publish(records(FLOOD), records(CRUE), records(VOTE))
    news.publish(told(story(VOTE, 2, merged_into=CRUE)))
    news.publish(told(story(CRUE, 3, merged_into=FLOOD)), joins(RAIN, FLOOD))
    assert news.listed(include={"country": ["NI"]}) == [FLOOD.title]
    seen, _ = news.ask(stories.last_change)
    news.publish(told(story(CRUE, 4)), told(story(CRUE, 3, merged_into=FLOOD)))
    assert (held(news, FLOOD), held(news, CRUE)) == ({FLOOD.id, RAIN.id}, {CRUE.id, VOTE.id})
    assert news.ask(stories.card, VOTE.id).id == CRUE.id
    assert news.listed(text="選挙") == news.listed(include={"country": ["NI"]}) == [CRUE.title]
    assert news.listed(text="बारिश") == news.listed(exclude={"country": ["NI"]}) == [FLOOD.title]
    [heard] = news.ask(stories.changes, Filters(["crue"]), seen, 10)
    assert (heard.story.id, heard.story.merged_into) == (CRUE.id, None)


@pytest.mark.parametrize("arrival", ["live", "in lumps", "stories first", "compacted"])
@pytest.mark.parametrize("seed", range(4))
def test_only_each_storys_last_revision_counts(news, seed, arrival):
    random, firsts = Random(seed), [article(f"w{n}x") for n in range(6)]
    named = [(first, first) for first in firsts]
    steps, targets = [records(first) for first in firsts], {}

    def home(first):
        return home(targets[first.id]) if first.id in targets else first

    for revision in range(2, 30):
        one, other = random.sample(firsts, 2)
        if one.id not in targets and home(other) is not one:
            targets[one.id] = home(other)
        elif one.id in targets and targets[one.id].id not in targets:
            del targets[one.id]
        named.append((article(f"w{revision + 9}x"), home(other)))
        steps.append(
            joins(*named[-1]) | told(story(one, revision, merged_into=targets.get(one.id)))
        )
    changes = [change for step in steps for change in step["stories"]]
    rest = [{topic: step[topic] for topic in ("articles", "matches")} for step in steps]
    last = sorted({each.id: each for each in changes}.values(), key=lambda each: each.revision)
    for lump in {
        "live": [[step] for step in steps],
        "in lumps": [steps[at : at + 7] for at in range(0, len(steps), 7)],
        "stories first": [[told(*changes[:20])], rest, *([told(each)] for each in changes[20:])],
        "compacted": [rest, *([told(each)] for each in last)],
    }[arrival]:
        news.publish(*lump)
    assert set(news.listed()) == {home(first).title for first in firsts}
    for first in firsts:
        assert news.ask(stories.card, first.id).id == home(first).id
        assert held(news, first) == {one.id for one, its in named if home(its) is first}
    for one, its in named:
        assert news.listed(text=one.title) == [home(its).title]
    news.ask(
        lambda db: db.execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')")
    )


def test_a_merge_may_be_undone_before_the_larger_story_is_known(news):
    news.publish(records(CRUE))
    news.publish(told(story(CRUE, 2, merged_into=FLOOD)))
    news.publish(told(story(CRUE, 3)))
    news.publish(records(FLOOD))
    assert news.listed(text="crue") == [CRUE.title]
    assert news.ask(lambda db: db.execute("SELECT count(*) FROM pending").fetchone()) == (0,)


def in_saga(first, saga, *standing, **more):
    return replace(story(first, *standing, **more), saga=saga.id)


def together(news):
    saga = {each.id: news.ask(stories.saga, each.id).id for each in (FLOOD, VOTE, RAIN)}
    return [saga[one] == saga[other] for one, other in combinations(saga, 2)]


def test_a_saga_comes_back_with_its_first_story(news):
    news.publish(
        told(in_saga(FLOOD, FLOOD), in_saga(CRUE, CRUE), in_saga(VOTE, CRUE), in_saga(RAIN, VOTE))
    )
    news.publish(told(in_saga(CRUE, CRUE, 2, merged_into=FLOOD)))
    assert together(news) == [True, True, True]
    news.publish(told(in_saga(CRUE, CRUE, 3)))
    assert together(news) == [False, False, True]
    assert news.ask(stories.saga, CRUE.id).total == 3


def test_a_saga_follows_a_merge_into_a_story_that_comes_later_as_after_compaction(news):
    merged = in_saga(CRUE, CRUE, 2, merged_into=FLOOD)
    news.publish(told(in_saga(VOTE, CRUE), in_saga(RAIN, CRUE), merged))
    news.publish(told(in_saga(FLOOD, FLOOD, 3)))
    assert together(news) == [True, True, True]


def test_a_story_that_was_given_back_is_pruned_by_its_own_age(news, monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 1)
    news.publish(records(FLOOD), records(CRUE))
    news.publish(
        told(story(CRUE, 2, merged_into=FLOOD), story(FLOOD, 2, last_seen=START + 80 * HOUR))
    )
    news.release(1, 2)
    assert held(news, FLOOD) == {FLOOD.id, CRUE.id}
    news.publish(told(story(CRUE, 3), story(FLOOD, 3, last_seen=START + 82 * HOUR)))
    news.release(3)
    assert (news.listed(), news.listed(text="crue")) == ([FLOOD.title], [])
    assert not news.ask(articles.articles, [CRUE.id])


def test_an_archived_story_answers_for_its_parts_and_is_whole_if_it_goes_on(news, monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 1)
    news.publish(records(FLOOD), records(CRUE), records(article("new", time=START + 99 * HOUR)))
    news.publish(told(story(CRUE, 2, merged_into=FLOOD), story(FLOOD, 2, sources=2)))
    news.release(1, 2)
    card = news.ask(stories.card, CRUE.id)
    assert (card.id, card.archived) == (FLOOD.id, True)
    news.publish(joins(RAIN, FLOOD) | told(story(FLOOD, 3, sources=3)))
    assert held(news, FLOOD) == {FLOOD.id, CRUE.id, RAIN.id}
    for archived in (False, True):
        card = news.ask(stories.card, FLOOD.id)
        assert (card.archived, card.coverage.counts) == (archived, [3])
        assert news.listed(text="crue बारिश") == [FLOOD.title]
        news.release(3)


def test_a_story_does_not_rise_by_losing_sources():
    merged = rank(story(FLOOD, 2, sources=12), rank(story(FLOOD, sources=7), None))
    assert rank(story(FLOOD, 3, sources=7), merged).rising < merged.rising
