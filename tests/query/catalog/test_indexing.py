from itertools import permutations
from random import Random

import pytest

from newsvec.query.catalog import articles, stories
from newsvec.query.catalog.filters import Filters
from tests.support.catalog import CRUE, FLOOD, RAIN, VOTE, placed, records, story
from tests.support.news import article


@pytest.mark.parametrize("order", [*permutations(("articles", "matches", "stories"))])
def test_topics_may_come_in_any_order_and_twice(news, order):
    batch = records(FLOOD, CRUE)
    for topic in (*order, *order):
        news.publish({topic: batch[topic]})
    [card] = news.ask(stories.list_stories, Filters(["floods crue"]), "rising", 10).stories
    assert card.coverage.counts == [2]


def test_an_old_revision_does_not_undo_a_new_one(news):
    news.publish(records(FLOOD, revision=5, sources=9), records(FLOOD, revision=4, sources=2))
    assert news.ask(stories.cards, [FLOOD.id])[FLOOD.id].sources == 9


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_merges_are_followed_whatever_their_order(news, order):
    news.publish(records(FLOOD), records(CRUE), records(VOTE))
    steps = [
        {"stories": [story(VOTE, 2, merged_into=CRUE)]},
        {"stories": [story(CRUE, 3, merged_into=FLOOD)]},
        {"articles": records(RAIN)["articles"], "matches": [placed(RAIN, VOTE)]},
    ]
    for step in order:
        news.publish(steps[step])
    assert news.listed() == news.listed(text="選挙 बारिश crue") == [FLOOD.title]
    assert news.ask(stories.card, VOTE.id).id == FLOOD.id
    assert news.ask(articles.reports, FLOOD.id, 10).total == 4


def test_the_index_stays_right_as_stories_grow_over_many_steps(news):
    random, firsts = Random(0), [article(f"story{n}") for n in range(12)]
    news.publish(*map(records, firsts))
    told = {word: set() for word in ("ant", "bee", "cod", "doe", "elk", "fox")}
    for step in range(80):
        first, word = random.choice(firsts), random.choice(list(told))
        one = article(f"{word} {step}")
        news.publish({"articles": records(one)["articles"], "matches": [placed(one, first)]})
        told[word].add(first.title)
    for a, b in permutations(told, 2):
        assert set(news.listed(text=f"{a} {b}")) == told[a] & told[b]
