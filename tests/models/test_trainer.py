from copy import deepcopy
from datetime import timedelta

import numpy as np
import pytest

from newsvec.models.features.terms import Features
from newsvec.models.model import Model
from newsvec.models.trainer import Trainer
from tests.support.matching import embed, learn, report, taught, untrained
from tests.support.news import START, article, generated_slots

HEADLINE = "Dam opens at Velm after nine years"


@pytest.fixture(scope="module")
def slots():
    return generated_slots(6, size=80, step=timedelta(hours=8))


def reloaded(trainer):
    model = Model.from_arrays(deepcopy(trainer.model.arrays()), trainer.model.version)
    return Trainer.from_arrays(model, "day", deepcopy(trainer.arrays()))


def assert_same_state(one, other):
    assert one.report() == other.report()
    np.testing.assert_equal(one.arrays(), other.arrays())
    np.testing.assert_equal(one.model.arrays(), other.model.arrays())


def test_the_same_slots_give_the_same_bits(slots):
    assert_same_state(taught(slots), taught(slots))


def test_a_reloaded_trainer_goes_on_identically(slots):
    trainer = untrained()
    for slot in slots:
        trainer = taught([slot], reloaded(trainer))
    assert_same_state(trainer, taught(slots))


def test_event_ids_never_reach_a_vector(slots):
    articles, blind = slots[0].articles, deepcopy(slots[0].articles)
    assert any(each.events for each in articles)
    for each in blind:
        each.events = ()
    one, other = (embed(learn(untrained(), each), each) for each in (articles, blind))
    assert np.array_equal(one, other)


def test_an_empty_slot_moves_only_the_version(slots):
    trainer = taught(slots[:1])
    before = reloaded(trainer)
    learn(trainer, [], START + timedelta(days=2))
    assert trainer.model.version == 2
    assert_same_state(trainer, before)


def test_articles_without_terms_teach_nothing():
    assert learn(untrained(), [report(""), report("?")]).report().vocabulary == 0


def test_a_reprint_teaches_glove_nothing_in_its_originals_slot_or_later():
    trainer = learn(untrained(), [report(HEADLINE) for _ in range(3)])
    counts, counts_of_one = (
        each.model.gist.term_vectors(3)[2]
        for each in (trainer, learn(untrained(), [report(HEADLINE)]))
    )
    assert counts == pytest.approx(counts_of_one, rel=0.2)
    before = deepcopy(trainer.model.gist.arrays())
    learn(trainer, [report(HEADLINE)])
    np.testing.assert_equal(trainer.model.gist.arrays(), before)


def test_drift_is_reported_from_the_second_day(slots):
    trainer = taught(slots[:1])
    assert trainer.report().drift is None
    assert 0.8 < taught(slots[1:], trainer).report().drift < 1


@pytest.mark.parametrize("damage", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["cells", "tally", "steps"])
def test_damaged_glove_state_never_reaches_a_vector(slots, name, damage):
    trainer = taught(slots[:2])
    (trainer.gist.arrays() | trainer.model.gist.arrays())[name][::3, -1] = damage
    assert np.isfinite(embed(trainer, slots[1].articles)).all()
    assert np.isfinite(embed(taught(slots[2:4], trainer), slots[1].articles)).all()


def test_damaged_counts_stop_the_model_before_it_gives_a_vector():
    articles = [article(HEADLINE)]
    model = learn(untrained(), articles).model
    model.verbatim.arrays()["articles"][:] = np.nan
    with pytest.raises(FloatingPointError):
        model.embed(Features(articles))
