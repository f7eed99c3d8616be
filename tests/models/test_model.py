from copy import deepcopy
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.models.features.terms import Features
from newsvec.models.model import DIM, Model, _to_unit_halves
from tests.support.matching import embed, learn, odd_articles, report, taught, untrained
from tests.support.news import article, generated_slots


def cosines(articles):
    vectors = embed(learn(untrained(), articles), articles)
    return vectors @ vectors.T


@pytest.fixture(scope="module")
def articles():
    """More than are embedded at once."""
    return [article(""), *generated_slots(1, size=400)[0].articles, article("大坝启用")]


@pytest.fixture(scope="module")
def model(articles):
    return learn(untrained(), articles).model


def assert_the_batch_changes_no_bit(model, articles):
    whole, alone = model.embed(Features(articles)), [model.embed(Features([a])) for a in articles]
    assert np.array_equal(whole.vectors, np.vstack([each.vectors for each in alone]))
    assert np.array_equal(whole.weights, np.hstack([each.weights for each in alone]))
    assert np.linalg.norm(whole.vectors.astype(float), axis=1) == pytest.approx(1, abs=1e-3)


def test_every_article_gets_a_unit_vector_before_anything_is_learned(articles):
    vectors = untrained().model.embed(Features(articles)).vectors
    assert vectors.shape == (len(articles), DIM)
    assert np.linalg.norm(vectors.astype(float), axis=1) == pytest.approx(1, abs=1e-3)


def test_a_batch_may_be_empty(model):
    assert model.embed(Features([])).vectors.shape == (0, DIM)


def test_no_bit_of_a_row_depends_on_its_batch(model, articles):
    assert len(articles) > 256
    assert_the_batch_changes_no_bit(model, articles)


@given(st.lists(odd_articles(), min_size=1, max_size=3))
def test_any_text_gets_a_unit_vector_of_its_own(model, batch):
    assert_the_batch_changes_no_bit(model, batch)


def test_embedding_changes_nothing(model, articles):
    before = deepcopy(model.arrays())
    model.embed(Features([*articles, report("Zeppelin lands at Quillan")]))
    np.testing.assert_equal(model.arrays(), before)


def test_a_reloaded_model_embeds_alike(model, articles):
    reloaded = Model.from_arrays(deepcopy(model.arrays()), model.version)
    one, other = (each.embed(Features(articles)) for each in (model, reloaded))
    assert one.model == other.model
    assert np.array_equal(one.vectors, other.vectors)


def test_a_paraphrase_is_close_though_it_shares_no_word():
    titles = "Airliner crashes, killing dozens", "Many dead after plane accident", "Bank cuts rates"
    _, paraphrase, unrelated = cosines(list(map(report, titles)))[0]
    assert paraphrase > unrelated + 0.1


@pytest.mark.parametrize(
    ("translation", "unrelated"),
    [
        ("Trzęsienie ziemi w Japonii zabiło setki osób", "Rząd podnosi podatki od paliwa"),
        ("Un terremoto en Japón deja cientos de muertos", "El gobierno sube los impuestos"),
        ("Землетрясение в Японии: сотни погибших", "Правительство повышает налоги"),
        ("日本地震造成数百人死亡", "政府提高燃料税"),
    ],
)
def test_a_translation_is_close(translation, unrelated):
    titles = "Earthquake in Japan kills hundreds", translation, unrelated
    _, close, far = cosines(list(map(report, titles)))[0]
    assert close > far + 0.2


@pytest.mark.parametrize("title", ["", "Weather", "Home page"])
def test_articles_that_say_nothing_are_not_alike(title):
    assert cosines([report(title), report(title)])[0, 1] < 0.4


def test_what_a_site_says_on_every_page_counts_for_little():
    titles = [f"Breaking regional news, sport and weather: part {n}" for n in range(30)]
    on_one_site = cosines(list(map(article, titles)))[0, 1]
    assert on_one_site < min(0.35, cosines(list(map(report, titles)))[0, 1] / 2)


@pytest.mark.parametrize("language", ["fra", ""])
def test_a_shared_language_is_no_likeness(language):
    titles = (
        "Le gouvernement présente un nouveau projet de loi sur les retraites",
        "Retraites : le nouveau projet de loi du gouvernement dévoilé",
        "Les pompiers ont maîtrisé un incendie dans une usine de la ville",
    )
    _, same_event, same_language = cosines([report(t, language=language) for t in titles])[0]
    assert same_event > 0.3
    assert same_language < same_event / 2


def test_an_article_keeps_its_vector_over_a_generated_week():
    first, *later = generated_slots(29, size=100, step=timedelta(hours=6))
    trainer = taught([first])
    before = {part: embed(trainer, first.articles, part) for part in ("verbatim", None)}
    taught(later, trainer)
    for part, least in (("verbatim", 0.93), (None, 0.9)):
        assert np.median((before[part] * embed(trainer, first.articles, part)).sum(axis=1)) > least


def test_a_vector_is_rounded_as_numpy_rounds():
    """Each row has a length of exactly 1 in float32, so only the rounding is left to differ."""
    exact = np.arange(0x0800, dtype=np.uint16).view(np.float16).astype(np.float32)  # to 2**-13
    ties = (exact[:-1] + exact[1:]) / 2
    values = np.concatenate([exact, ties, np.nextafter(ties, 0), -np.nextafter(ties, 1)])
    vectors = np.column_stack([np.ones_like(values), values])
    halves = np.empty(vectors.shape, np.uint16)
    assert _to_unit_halves(vectors, halves)
    assert np.array_equal(halves, vectors.astype(np.float16).view(np.uint16))
