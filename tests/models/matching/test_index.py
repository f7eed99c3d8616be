import numpy as np
import pytest
from scipy.sparse import csr_array

from newsvec.models.matching import index
from newsvec.models.matching.pairs import Search, find_pairs, strongest
from tests.support.matching import rows_of, window_of
from tests.support.news import generated_slots


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=100))


def exact_word_cosines(table):
    _, columns = np.unique(table.keys, return_inverse=True)
    matrix = csr_array((table.weights / 65535, columns, table.starts))
    return (matrix @ matrix.T).toarray()


def everything(window):
    return np.ones(len(window), np.bool_)


def candidates(window, first):
    found = window.index.candidates(window.table, range(first, len(window)), everything(window))
    return [set(rows) - {index.NO_ROW} for rows in found.tolist()]


def test_the_index_finds_each_articles_closest_others_with_their_exact_cosine(batches):
    window, first = window_of(batches)
    cosines = exact_word_cosines(window.table)
    np.fill_diagonal(cosines, 0)
    pairs = find_pairs(window, first, everything(window), Search())
    assert pairs.parts[:, 0] == pytest.approx(cosines[pairs.query, pairs.other], abs=1e-4)
    wanted = [{n for n in np.argsort(-row)[:10] if row[n] > 0.2} for row in cosines[first:]]
    assert sum(map(len, wanted)) > 50
    assert all(map(set.issubset, wanted, candidates(window, first)))


def test_pairs_are_distinct_and_ordered_and_the_strongest_are_what_a_sort_gives(batches):
    window, first = window_of(batches)
    pairs = find_pairs(window, first, everything(window), Search())
    assert len(set(zip(pairs.query, pairs.other, strict=True))) == len(pairs.query) > 500
    assert (np.diff(pairs.query - pairs.cosine / 2.0) > -1e-4).all()
    scores = np.random.default_rng(0).integers(0, 9, len(pairs.query)).astype(np.float32) / 8
    order = [at for at in np.lexsort((-pairs.other, -scores, pairs.query)) if scores[at] >= 0.5]
    expected = [
        at for q in np.unique(pairs.query) for at in [a for a in order if pairs.query[a] == q][:3]
    ]
    assert strongest(pairs, scores, 0.5, 3).tolist() == expected


def test_candidates_do_not_depend_on_how_the_window_is_split(batches, monkeypatch):
    monkeypatch.setattr(index, "POSTINGS_AN_ARTICLE", 150)  # so that budgets run out
    whole = window_of(batches)
    monkeypatch.setattr(index, "RUN_ROWS", 70)
    split = window_of(batches, indexed_every=1)
    assert len(whole[0].index.runs) == 1 < len(split[0].index.runs)
    assert candidates(*whole) == candidates(*split)


def test_pairs_do_not_depend_on_how_the_cores_share_the_queries(batches, monkeypatch):
    window, first = window_of(batches)
    search = Search(scanned=40)
    together = find_pairs(window, first, everything(window), search)
    monkeypatch.setattr("newsvec.models.matching.pairs._QUERIES_A_TASK", 7)
    np.testing.assert_equal(find_pairs(window, first, everything(window), search), together)


def test_only_rows_within_reach_give_candidates(batches):
    window, first = window_of(batches)
    reach = [batches[2].slots[0], batches[3].slots[0]]
    pairs = find_pairs(window, first, np.isin(window.table.slots, reach), Search())
    assert set(window.table.slots[pairs.other]) == set(reach)


def test_a_repeat_names_the_first_article_with_its_fingerprint(batches):
    window, first = window_of(batches, indexed_every=2)
    prints, expected = window.table.fingerprints, []
    for row in range(first, len(prints)):
        same = (prints[:row] == prints[row]) & (prints[row] != 0)
        expected.append(np.where(same.any(axis=0), same.argmax(axis=0), -1))
    assert np.max(expected) >= 0
    found = window.index.repeats(window.table, range(first, len(window)), everything(window))
    assert np.array_equal(found, expected)
