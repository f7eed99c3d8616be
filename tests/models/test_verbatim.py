import numpy as np
import pytest

from newsvec.models import verbatim
from newsvec.models.features.terms import Features
from newsvec.models.pretrained import pretrained
from tests.support.matching import report
from tests.support.news import article, generated_slots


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


def weight_in(title, word, route, site="new.example"):
    """Return a word's weight in a headline."""
    terms = Features([article(title, site)]).terms
    written = terms.labels(np.arange(terms.starts[-1]))
    return route.weigh(terms, pretrained()).words[written.index(word)]


def test_a_term_that_is_common_in_the_stream_counts_for_less():
    others = generated_slots(1, size=600)[0].articles
    route = counted([report("Velm") for _ in range(60)] + [report("Oskarby")] * 3 + others)
    assert weight_of("Velm", route) < 0.9 * weight_of("Oskarby", route)


def test_the_words_of_a_stream_of_one_event_weigh_no_less_than_among_other_news():
    titles = [f"Blast at Velm refinery: report {n}" for n in range(60)]
    reports, others = list(map(report, titles)), generated_slots(1, size=3000)[0].articles
    alone, among = (weight_in(titles[0], "Velm", counted(reports + more)) for more in ([], others))
    assert alone >= among


def test_what_a_site_repeats_is_no_boilerplate_if_other_sites_say_it_too():
    own = [article(f"Velm {n}", "velm.example") for n in range(20)]
    shared, private = (
        weight_in("Velm", "Velm", counted(own + [report(word) for _ in range(60)]), "velm.example")
        for word in ("Velm", "Oskarby")
    )
    assert shared > 10 * private


def test_reprints_make_no_term_common():
    route = counted([report("Velm") for _ in range(300)], original=False)
    unseen = counted([report("Oskarby") for _ in range(300)], original=False)
    assert weight_of("Velm", route) == weight_of("Velm", unseen)
