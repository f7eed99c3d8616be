import numpy as np
import pytest

from newsvec.models import verbatim
from newsvec.models.features.terms import Features
from newsvec.models.pretrained import pretrained
from tests.support.matching import report
from tests.support.news import generated_slots


def counted(articles, original=True):
    route = verbatim.Verbatim()
    route.learn(Features(articles).terms, np.full(len(articles), original), pretrained())
    return route


def weight_of(word, route):
    return route.weigh(Features([report(word)]).terms, pretrained()).words[0]


def test_the_words_part_is_the_exact_weights_with_a_little_noise():
    articles = generated_slots(1, size=150)[0].articles
    terms = Features(articles).terms
    said = verbatim.embed(terms, counted(articles).weigh(terms, pretrained()), pretrained())
    distinct, columns = np.unique(terms.entries.keys, return_inverse=True)
    exact = np.zeros((len(articles), len(distinct)))
    exact[terms.owners, columns] = said.exact
    errors = (said.words @ said.words.T - exact @ exact.T)[np.triu_indices(len(articles), 1)]
    assert abs(errors.mean()) < 0.01
    assert errors.std() < verbatim.WORDS_WIDTH**-0.5
    assert (exact**2).sum(axis=1) + (said.meaning**2).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_a_term_that_the_stream_is_full_of_counts_for_less():
    route = counted([report("Velm") for _ in range(300)] + [report("Oskarby")] * 3)
    assert weight_of("Velm", route) < 0.8 * weight_of("Oskarby", route)


def test_reprints_make_no_term_common():
    route = counted([report("Velm") for _ in range(300)], original=False)
    unseen = counted([report("Oskarby") for _ in range(300)], original=False)
    assert weight_of("Velm", route) == weight_of("Velm", unseen)
