import numpy as np
import pytest
from scipy.sparse import csr_array

from newsvec.models.matching import index
from newsvec.models.matching.index import find_candidates, find_repeats
from newsvec.models.matching.matcher import ALL_TIME
from newsvec.models.matching.pairs import candidate_pairs
from newsvec.models.matching.rows import Rows
from tests.support.matching import rows_of, runs_of
from tests.support.news import generated_slots


@pytest.fixture(scope="module")
def batches():
    return rows_of(generated_slots(6, size=100))


def exact_word_cosines(run):
    _, columns = np.unique(run.rows.keys, return_inverse=True)
    matrix = csr_array((run.rows.weights / 65535, columns, run.starts))
    return (matrix @ matrix.T).toarray()


def test_the_index_finds_each_articles_closest_others_with_their_exact_cosine(batches):
    runs = runs_of(batches[:5], batches[5:])
    cosines = exact_word_cosines(runs_of(batches)[0])[runs[1].first :]
    np.fill_diagonal(cosines[:, runs[1].first :], 0)
    pairs = candidate_pairs(runs, runs[1], ALL_TIME)
    assert pairs.parts[:, 0] == pytest.approx(cosines[pairs.query, pairs.other.numbers], abs=1e-4)
    found = set(zip(*find_candidates(runs, runs[1], ALL_TIME), strict=True))
    closest = np.argsort(-cosines, axis=1)[:, :10]
    wanted = {(q, n) for q, row in enumerate(closest) for n in row if cosines[q, n] > 0.2}
    assert len(wanted) > 50
    assert wanted <= found


def test_candidates_do_not_depend_on_how_the_window_is_split(batches, monkeypatch):
    monkeypatch.setattr(index, "POSTINGS_AN_ARTICLE", 150)  # so that budgets run out
    few, many = runs_of(batches[:5], batches[5:]), runs_of(*([batch] for batch in batches))
    assert np.array_equal(
        find_candidates(few, few[-1], ALL_TIME), find_candidates(many, many[-1], ALL_TIME)
    )


def test_only_slots_within_reach_give_candidates(batches):
    runs = runs_of(batches[:5], batches[5:])
    reach = int(batches[2].slots[0]), int(batches[3].slots[0])
    slots = candidate_pairs(runs, runs[1], reach).other.column("slots")
    assert set(slots.tolist()) == set(reach)


def test_a_repeat_names_the_first_article_with_its_fingerprint(batches):
    runs = runs_of(batches[:2], batches[2:5], batches[5:])
    prints = Rows.joined(batches).fingerprints
    expected = []
    for number in range(runs[2].first, len(prints)):
        same = (prints[:number] == prints[number]) & (prints[number] != 0)
        expected.append(np.where(same.any(axis=0), same.argmax(axis=0), -1))
    assert np.max(expected) >= 0
    assert np.array_equal(find_repeats(runs, runs[2], ALL_TIME), expected)
