"""Any shards that cover the window give the outcomes that one machine does."""

from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import msgspec
import pytest

from newsvec.models.features.terms import Features
from newsvec.models.matching import shard as shards
from newsvec.models.matching import window
from newsvec.models.matching.hits import Hits
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.shard import Shard, Share
from newsvec.models.matching.sharded import ShardedReducer
from newsvec.streams.storage.store import pack, unpack
from tests.support.matching import report, taught, untrained
from tests.support.news import START, generated_slots, slot

SETTINGS = (2, 0.5, 25)  # the window is two hours long
HOURS = (0, 0.5, 1, -50, -49, 1.5, 2, 3, 3.5, 4, 6, 6.5)


@pytest.fixture(scope="module")
def batches():
    """Generated news, out of order, and an event and a wire story that overflow every list."""
    trainer, embedded = untrained(), []
    for n, (each, hours) in enumerate(zip(generated_slots(12, size=60), HOURS, strict=True)):
        time = START + timedelta(hours=hours)
        quakes = [
            f"Quake kills {n}{m} in Marrowby as rescuers dig for survivors" for m in range(70)
        ]
        wires = ["Marrowby declares an emergency after the quake kills dozens"] * 50
        articles = [*each.articles, *(report(title, time) for title in quakes + wires)]
        features = Features(articles[: 1 if n == 7 else None])
        embedding = taught([slot(*features.articles)], trainer).model.embed(features)
        embedded.append((features, Rows.of(features, embedding, time)))
    return embedded


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(window, "BLOCK_ROWS", 150)
    monkeypatch.setattr(shards, "POSTINGS_AN_ARTICLE", 6000)


def shards_of(*lanes, of):
    return [Shard(SETTINGS[0], Share(frozenset(each), of)) for each in lanes]


def outcome_of(reducer, features, rows, hits):
    outcome = reducer.reduce(features, rows, hits)
    return msgspec.json.encode(
        [outcome.matches.published, outcome.matches.joined, outcome.stories]
    ), outcome.segment


@pytest.mark.parametrize(
    ("lanes", "of"),
    [
        ([[0], [1]], 2),
        ([[0, 4, 8], [1, 5, 9], [2, 6, 10], [3, 7, 11]], 12),
        ([[n] for n in range(7)], 7),
        ([[0, 1], [1, 2], [0, 1], [2]], 3),
    ],
)
def test_shards_give_one_machines_outcomes_and_may_be_replaced_at_any_batch(batches, lanes, of):
    whole, parts, segments = WindowMatcher(*SETTINGS), shards_of(*lanes, of=of), []
    with closing(ShardedReducer(*SETTINGS)) as reducer:
        for n, (features, rows) in enumerate(batches):
            [parts[n % len(parts)]] = shards_of(lanes[n % len(parts)], of=of)
            parts[n % len(parts)].restore(
                each for each in segments if window.block_of(each.first) in reducer.window.blocks
            )
            hits = [unpack(pack(each.search(rows)), Hits, "") for each in parts]
            records, segment = outcome_of(reducer, features, rows, hits)
            expected, stored = outcome_of(whole, features, rows, [whole.shard.search(rows)])
            assert records == expected
            assert pack(segment) == pack(stored)
            segments.append(segment)
        assert len(reducer.window) < reducer.window.end


def test_a_shard_keeps_only_its_share(batches):
    [shard] = shards_of([0, 4, 8], of=12)
    for _, rows in batches[:3]:
        shard.search(rows)
    assert len(shard.window.table.dense) == pytest.approx(len(shard.window) / 4, abs=1)


def test_a_batch_may_be_searched_while_the_one_before_is_reduced(batches):
    plain, ahead = WindowMatcher(*SETTINGS), WindowMatcher(*SETTINGS)
    hits = ahead.shard.search(batches[0][1])
    for (features, rows), (_, following) in pairwise(batches):
        end_search = ahead.shard.begin(following)
        records, _ = outcome_of(ahead, features, rows, [hits])
        assert records == outcome_of(plain, features, rows, [plain.shard.search(rows)])[0]
        hits = end_search()
