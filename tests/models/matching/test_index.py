import numpy as np
import pytest
from scipy.sparse import csr_array

from newsvec.models.matching import index
from newsvec.models.matching import shard as shards
from newsvec.models.matching.pairs import SearchLimits, merged_pairs, strongest
from newsvec.models.matching.rows import Rows, table_of
from tests.support.matching import report, rows_of, shard_of
from tests.support.news import generated_slots, slot


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=100))


def exact_word_cosines(table):
    _, columns = np.unique(table.keys, return_inverse=True)
    matrix = csr_array((table.weights / 65535, columns, table.starts))
    return (matrix @ matrix.T).toarray()


def everything(shard):
    return np.ones(len(shard.window), np.bool_)


def pairs_of(batches):
    """Return all of the rows as one table, and the last batch's pairs."""
    (shard, batch), table = shard_of(batches), table_of(Rows.concatenate(batches))
    hits = shard.find(batch, everything(shard), SearchLimits())
    return table, merged_pairs(table, batch, [hits], SearchLimits())


def others(hits):
    return [set(each.tolist()) for each in np.split(hits.other, np.cumsum(hits.counts)[:-1])]


def test_the_index_finds_each_articles_closest_others_with_their_exact_cosine(batches):
    table, pairs = pairs_of(batches)
    cosines = exact_word_cosines(table)
    np.fill_diagonal(cosines, 0)
    assert pairs.parts[:, 0] == pytest.approx(cosines[pairs.query, pairs.other], abs=1e-4)
    wanted = [{n for n in np.argsort(-row)[:10] if row[n] > 0.2} for row in cosines[pairs.first :]]
    assert sum(map(len, wanted)) > 50
    shard, batch = shard_of(batches)
    by_words = shard.find(batch, everything(shard), SearchLimits(scanned=0))
    assert all(map(set.issubset, wanted, others(by_words)))


def test_pairs_are_distinct_and_ordered_and_the_strongest_are_what_a_sort_gives(batches):
    _, pairs = pairs_of(batches)
    assert len(set(zip(pairs.query, pairs.other, strict=True))) == len(pairs.query) > 500
    assert (np.diff(pairs.query - pairs.cosine / 2.0) > -1e-4).all()
    scores = np.random.default_rng(0).integers(0, 9, len(pairs.query)).astype(np.float32) / 8
    order = [at for at in np.lexsort((-pairs.other, -scores, pairs.query)) if scores[at] >= 0.5]
    expected = [
        at for q in np.unique(pairs.query) for at in [a for a in order if pairs.query[a] == q][:3]
    ]
    assert strongest(pairs, scores, 0.5, 3).tolist() == expected


def test_candidates_do_not_depend_on_how_the_window_is_split(batches, monkeypatch):
    monkeypatch.setattr(shards, "POSTINGS_AN_ARTICLE", 150)  # so that terms look only so far back
    whole = shard_of(batches)
    monkeypatch.setattr(index, "RUN_ROWS", 70)
    split = shard_of(batches, indexed_every=1)
    assert len(whole[0].index.runs) == 1 < len(split[0].index.runs)
    one, other = (
        shard.find(batch, everything(shard), SearchLimits()) for shard, batch in (whole, split)
    )
    assert others(one) == others(other)


def test_a_common_term_looks_less_far_back_than_a_rare_one(monkeypatch):
    monkeypatch.setattr(shards, "POSTINGS_AN_ARTICLE", 60)
    titles = ["Zanzibar", *(f"Marrowby {n}" for n in range(300)), "Zanzibar Marrowby"]
    shard, batch = shard_of(rows_of([slot(*map(report, titles[:-1])), slot(report(titles[-1]))]))
    [found] = others(shard.find(batch, everything(shard), SearchLimits(strong=0, scanned=0)))
    assert 0 in found
    assert 240 < min(found - {0}) < 300


def test_hits_do_not_depend_on_how_the_cores_share_the_queries(batches, monkeypatch):
    (shard, batch), search = shard_of(batches), SearchLimits(scanned=40)
    together = shard.find(batch, everything(shard), search)
    monkeypatch.setattr(shards, "_QUERIES_A_TASK", 7)
    np.testing.assert_equal(shard.find(batch, everything(shard), search), together)


def test_only_rows_within_reach_give_candidates(batches):
    shard, batch = shard_of(batches)
    slots, reach = shard.window.table.slots, [batches[2].slots[0], batches[3].slots[0]]
    assert set(slots[shard.find(batch, np.isin(slots, reach), SearchLimits()).other]) == set(reach)


def test_a_repeat_names_the_first_article_with_its_fingerprint(batches):
    shard, batch = shard_of(batches, indexed_every=2)
    table, expected = shard.window.table, []
    for row in batch.places:
        same = (table.fingerprints[:row] == table.fingerprints[row]) & (
            table.fingerprints[row] != 0
        )
        expected.append(np.where(same.any(axis=0), same.argmax(axis=0), -1))
    assert np.max(expected) >= 0
    found = shard.index.first_with_prints(table, batch, range(len(batch.ids)), everything(shard))
    assert np.array_equal(found, expected)
