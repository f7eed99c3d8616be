import sys
from datetime import timedelta

import numpy as np
import pytest

from newsvec.models.gist import cells, entities, learner, siamese
from newsvec.models.gist.learner import GistLearner
from newsvec.models.gist.space import DIM, GistSpace
from newsvec.models.gist.tokens import tokenize
from tests.support.news import START, article, generated_slots

DAY = timedelta(days=1)


@pytest.fixture(scope="module")
def slots():
    return generated_slots(10, size=80, step=timedelta(hours=6))


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(entities, "MAX_VOCABULARY", 1024)
    monkeypatch.setattr(cells, "MAX_CELLS", 4096)


@pytest.fixture
def offered(monkeypatch):
    """Stand in for torch with a trainer that offers the head as it is. Lists the pairs it got."""
    calls = []
    monkeypatch.setattr(learner, "MIN_NEW_LINKS", 1)
    monkeypatch.setattr(learner, "MIN_PAIRS", 1)
    monkeypatch.setattr(learner, "can_train", lambda: True)
    monkeypatch.setattr(siamese, "train_head", lambda head, pairs, _: calls.append(pairs) or head)
    return calls


def learn(gist, articles, time=START, original=True):
    gist.learn(articles, tokenize(articles), np.full(len(articles), original), time, seed=1)
    return gist


def taught(slots, gist=None):
    gist = gist or GistLearner("day")
    for slot in slots:
        learn(gist, slot.articles, slot.time)
    return gist


def frozen(arrays):
    copies = {name: array.copy() for name, array in arrays.items()}
    for array in copies.values():
        array.flags.writeable = False
    return copies


def counts(gist):
    return dict(zip(gist.space.entity_vectors()[0], gist.space.entity_counts(), strict=True))


def about(*persons, **fields):
    return article(" ".join(persons), persons=persons, **fields)


def test_rows_are_unit_or_zero_and_the_same_however_the_batch_is_split(slots):
    space = taught(slots[:3]).space
    space.head = space.head._replace(outer=space.head.inner[:64, :32].copy())
    space = GistSpace.from_arrays(frozen(space.arrays()))
    articles = [article("bare"), *slots[2].articles[:20], *slots[3].articles[:20]]
    whole = space.embed(tokenize(articles))

    assert (whole.shape, whole.dtype) == ((41, DIM), np.float32)
    assert np.linalg.norm(whole, axis=1) == pytest.approx([0] + [1] * 40, abs=1e-6)
    for size in (1, 3, 17):
        parts = [space.embed(tokenize(articles[n : n + size])) for n in range(0, 41, size)]
        assert np.vstack(parts).tobytes() == whole.tobytes()


def test_a_common_token_counts_for_less_than_a_rare_one():
    gist = learn(GistLearner("day"), [about("all", f"a{n}", f"b{n}") for n in range(500)])
    probe, common, rare = gist.space.average(
        tokenize([about("all", "a1"), about("all"), about("a1")])
    )

    assert probe @ rare > 0.95 > 0.5 > probe @ common


def test_the_common_component_is_tracked(slots):
    space = taught(slots).space
    averages = space.average(tokenize([a for slot in slots for a in slot.articles]))
    first = np.linalg.svd(averages, full_matrices=False).Vh[0]

    assert abs(first @ space.common) > 0.9 * np.linalg.norm(space.common)
    assert (
        np.mean((space.without_common(averages) @ first) ** 2)
        < np.mean((averages @ first) ** 2) / 2
    )


def test_reprints_and_very_short_articles_are_left_out():
    gist = learn(GistLearner("day"), [about("a", "b", "c")], original=False)
    learn(gist, [about("d", "e"), about("f", "g", "h", word_count=9), about("x", "y", "z")])
    learn(gist, [])

    assert counts(gist) == {"person:x": 1, "person:y": 1, "person:z": 1}


def test_history_decays_once_a_period_whatever_the_gaps_and_wrong_dates():
    gist = GistLearner("day")
    for days in (0, 0, 9000, -50, 20):
        learn(gist, [about("x", "y", "z")], START + days * DAY)

    assert counts(gist)["person:x"] == pytest.approx(4 * learner.HISTORY_WEIGHT["day"] + 1)
    assert gist.report().period == "2026-03-22"


@pytest.mark.usefixtures("small_bounds", "offered")
def test_a_reloaded_learner_goes_on_identically(slots):
    unbroken, reloaded = taught(slots), GistLearner("day")
    for slot in slots:
        space = GistSpace.from_arrays(frozen(reloaded.space.arrays()))
        reloaded = taught([slot], GistLearner.from_arrays("day", space, frozen(reloaded.arrays())))

    assert reloaded.report() == unbroken.report()
    np.testing.assert_equal(reloaded.arrays(), unbroken.arrays())
    np.testing.assert_equal(reloaded.space.arrays(), unbroken.space.arrays())


@pytest.mark.usefixtures("small_bounds")
def test_bounds_hold_and_a_flood_of_names_evicts_the_rare_ones():
    gist = learn(GistLearner("day"), [about("x", "y", "z")] * 20)
    for flood in range(4):
        learn(gist, [about(*(f"{flood}/{n}/{k}" for k in range(8))) for n in range(300)])
    learn(gist, [about("p", "q", "r")])

    assert len(gist.space.vocabulary["keys"]) == 1024
    assert gist.report().cells <= 4096
    assert (counts(gist)["person:x"], counts(gist)["person:p"]) == (20, 1)
    assert "person:0/0/0" not in counts(gist)


@pytest.mark.parametrize("name", ["biases", "squares"])
def test_damaged_training_state_never_reaches_the_space(slots, name):
    gist = taught(slots[:2])
    gist.arrays()[f"entities.rows.{name}"][::3] = np.nan
    taught(slots[2:4], gist)

    assert all(np.isfinite(array).all() for array in gist.space.arrays().values())


def test_event_ids_wait_for_a_later_day_and_late_ones_count(offered):
    articles = [about("x", "y", f"z{n}", events=(n // 2,) * (n >= 10)) for n in range(50)]
    gist = learn(GistLearner("month"), articles)
    gist.note_mentions([(99, articles[0].id), (99, articles[1].id)])
    assert offered == []

    learn(gist, [about("p", "q", f"r{n}", events=(7,)) for n in range(30)], START + DAY)
    assert [len(pairs) for pairs in offered] == [16]
    assert gist.report().heads_adopted == 1


def test_a_refused_head_stays_out_of_the_space(slots, offered, monkeypatch):
    def diverge(head, *_):
        return head._replace(direct=head.direct + np.inf)

    monkeypatch.setattr(siamese, "train_head", diverge)
    gist = taught(slots)

    assert gist.report().heads_refused > gist.report().heads_adopted == 0
    assert all(map(np.array_equal, gist.space.head, GistSpace().head))


def test_without_torch_the_head_stays_as_it_is(slots, monkeypatch):
    monkeypatch.setattr(learner, "MIN_NEW_LINKS", 1)
    monkeypatch.setattr(learner, "MIN_PAIRS", 1)
    monkeypatch.setitem(sys.modules, "torch", None)
    report = taught(slots).report()

    assert report.heads_adopted == report.heads_refused == 0


@pytest.mark.slow
def test_the_space_holds_still_for_a_week_of_new_periods_and_heads(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(learner, "MIN_NEW_LINKS", 500)
    monkeypatch.setattr(learner, "MIN_PAIRS", 20)
    monkeypatch.setattr(siamese, "is_no_worse", lambda *_: True)  # the worst case for drift
    slots = generated_slots(8 * 8 + 2, size=300, step=timedelta(hours=3))
    gist = taught(slots[:10])
    probes = tokenize(slots[9].articles)
    before = gist.space.embed(probes)
    after = taught(slots[10:], gist).space.embed(probes)

    assert gist.report().heads_adopted >= 7
    assert np.median((before * after).sum(axis=1)) >= 0.9
    assert 0.9 <= gist.report().drift < 1
