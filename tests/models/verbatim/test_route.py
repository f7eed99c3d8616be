from datetime import timedelta

import numpy as np
import pytest

from newsvec.models.verbatim.route import DIM, PARTS, Verbatim
from newsvec.models.verbatim.terms import extract_terms
from tests.support.news import article, generated_slots


def learn(route, articles):
    route.learn(extract_terms(articles), np.ones(len(articles), bool))
    return route


def embed(route, articles):
    return route.embed(extract_terms(articles))


def cosines(articles):
    vectors = embed(learn(Verbatim(), articles), articles).vectors
    return vectors @ vectors.T


def on_their_own_sites(*titles, **fields):
    return [article(title, f"site{n}.example", **fields) for n, title in enumerate(titles)]


@pytest.fixture(scope="module")
def articles():
    return [*generated_slots(1, size=150)[0].articles, article(""), article("大坝启用")]


def test_every_article_gets_a_unit_vector(articles):
    vectors = embed(Verbatim(), articles).vectors
    assert vectors.shape == (len(articles), DIM)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert embed(Verbatim(), []).vectors.shape == (0, DIM)


def test_no_bit_of_a_row_depends_on_its_batch(articles):
    route = learn(Verbatim(), articles)
    whole, alone = embed(route, articles), [embed(route, [each]) for each in articles]
    assert np.array_equal(whole.vectors, np.vstack([each.vectors for each in alone]))
    assert np.array_equal(whole.weights, np.hstack([each.weights for each in alone]))


def test_embedding_changes_nothing_and_a_reloaded_route_learns_alike(articles):
    route = learn(Verbatim(), articles[:70])
    reloaded = Verbatim.from_arrays({name: a.copy() for name, a in route.arrays().items()})
    embed(route, articles)
    one, other = (learn(each, articles[70:]).arrays() for each in (route, reloaded))
    assert all(np.array_equal(one[name], other[name]) for name in one)


def test_the_words_part_is_the_exact_weights_with_a_little_noise(articles):
    terms = extract_terms(articles)
    embedded = learn(Verbatim(), articles).embed(terms)
    exact = np.zeros((len(articles), len(set(terms.keys))))
    rows = np.repeat(np.arange(len(articles)), np.diff(terms.starts))
    exact[rows, np.unique(terms.keys, return_inverse=True)[1]] = embedded.weights
    hashed = embedded.vectors[:, slice(*PARTS["words"])]
    errors = (hashed @ hashed.T - exact @ exact.T)[np.triu_indices(len(articles), 1)]
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.03


def test_a_paraphrase_is_close_though_it_shares_no_word():
    titles = "Airliner crashes, killing dozens", "Many dead after plane accident", "Bank cuts rates"
    _, paraphrase, unrelated = cosines(on_their_own_sites(*titles))[0]
    assert paraphrase > unrelated + 0.1


@pytest.mark.parametrize("title", ["", "Weather", "Home page"])
def test_articles_that_say_nothing_are_not_alike(title):
    assert cosines(on_their_own_sites(title, title))[0, 1] < 0.4


def test_what_a_site_says_on_every_page_counts_for_little():
    titles = [f"Breaking regional news, sport and weather: part {n}" for n in range(30)]
    assert cosines(on_their_own_sites(*titles))[0, 1] > 0.7
    assert cosines([article(title) for title in titles])[0, 1] < 0.35


@pytest.mark.parametrize("language", ["fra", ""])
def test_a_shared_language_is_no_likeness(language):
    titles = (
        "Le gouvernement présente un nouveau projet de loi sur les retraites",
        "Retraites : le nouveau projet de loi du gouvernement dévoilé",
        "Les pompiers ont maîtrisé un incendie dans une usine de la ville",
    )
    _, same_event, same_language = cosines(on_their_own_sites(*titles, language=language))[0]
    assert same_event > 0.3
    assert same_language < 0.12


def test_an_article_keeps_its_vector_over_a_generated_week():
    first, *later = generated_slots(29, size=100, step=timedelta(hours=6))
    route = learn(Verbatim(), first.articles)
    before = embed(route, first.articles).vectors
    for slot in later:
        learn(route, slot.articles)
    assert np.median((before * embed(route, first.articles).vectors).sum(axis=1)) > 0.93
