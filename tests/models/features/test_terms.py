from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from newsvec.models.features.terms import PAGE_PRINT, Features, Kind, Terms, cut_together
from tests.support.matching import odd_articles
from tests.support.news import article

BODY = {
    "names": ("Ila Ren", "Bo Talvik", "Velm Water Board", "Oskar Valley", "Mira Dunn"),
    "themes": ("WATER", "ENERGY", "LEADER", "ECON_TRADE", "PROTEST"),
}


def terms_of(*articles):
    return Features(articles).terms


def labels(each, kind):
    terms = terms_of(each)
    return set(terms.labels(np.flatnonzero(terms.entries.kinds == kind)))


def keys(title="", **fields):
    return set(terms_of(article(title, **fields)).entries.keys)


def share_a_fingerprint(*articles):
    one, other = terms_of(*articles).fingerprints[:, :PAGE_PRINT]
    return ((one == other) & (one != 0)).any()


def test_a_word_of_the_headline_and_of_a_name_is_one_term_that_shows_the_name():
    each = article("Talvik opens dam", persons=("Mira Talvik",), locations=("Velm, Oskar",))
    assert np.count_nonzero(terms_of(each).entries.kinds != Kind.PHRASE) == 5
    assert labels(each, Kind.WORD) == {"opens", "dam"}
    assert labels(each, Kind.NAME) == {"Mira Talvik"}
    assert labels(each, Kind.PLACE) == {"Velm"}


def test_a_name_has_the_same_terms_in_a_headline_and_in_any_list():
    assert len(keys("Mira Talvik")) == 3
    assert keys("Mira Talvik") == keys(persons=("mira talvik",)) == keys(names=("MIRA TALVIK",))
    assert keys("Mira Talvik") == keys(locations=("Mira-Talvik, Velm, Oskar",))


def test_a_collocation_passes_over_light_words_and_keeps_its_order():
    assert keys("bank England") < keys("bank of England")
    assert len(keys("bank England") & keys("England bank")) == 2


def test_a_theme_is_one_term_and_no_word():
    assert len(keys(themes=("NATURAL_DISASTER_FLOOD",))) == 1
    assert not keys(themes=("FLOOD",)) & keys("flood")


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Denver Police Hunt Nightclub Gunman", {"Denver"}),
        ("Police close bridge near Velm, says NATO", {"Velm", "NATO"}),
    ],
)
def test_a_bare_headline_gives_its_names(title, names):
    assert labels(article(title), Kind.NAME) | labels(article(title), Kind.PLACE) == names


def test_lead_text_is_read_without_its_links():
    each = article("", text="dam https://x.example/y opens https://t.example/z")
    assert labels(each, Kind.WORD) == {"dam", "opens"}


def test_text_is_plain_so_what_looks_like_markup_is_read():
    each = article("", text="the <dialog> element&copycats")
    assert labels(each, Kind.WORD) == {"the", "dialog", "element", "copycats"}


def test_a_headline_is_read_without_its_site():
    assert keys("Mayor\u2019s dam & lake | One") == keys("Mayor's dam & lake")


def test_batches_that_are_cut_together_have_the_terms_that_each_has_alone():
    def described(terms):
        arrays = [terms.starts, *terms.entries[:-1], terms.is_light, terms.sizes, terms.sources]
        labelled = terms.labels(np.arange(len(terms.is_light)))
        return [
            *arrays,
            terms.seeds,
            terms.fingerprints,
            labelled,
            terms.headlines,
            terms.publishers,
        ]

    lists = [[article("Dam opens", **BODY), article("")], [], [article("Velm floods", **BODY)]]
    cut_together(batches := [Features(articles) for articles in lists])
    for batch, articles in zip(batches, lists, strict=True):
        np.testing.assert_equal(described(batch.terms), described(Features(articles).terms))


def test_a_reprint_shares_its_headline_or_its_body():
    original = article("Dam opens at Velm after nine years", **BODY)
    assert share_a_fingerprint(original, article("Dam Opens At Velm After Nine Years | Two"))
    assert share_a_fingerprint(original, article("Velm has its dam", **BODY))
    assert not share_a_fingerprint(original, article("Dam opens at Oskar after nine years"))


def test_a_short_headline_or_a_few_names_make_no_fingerprint():
    thin = article("Letters to editor", names=("Daily Planet",), themes=BODY["themes"])
    assert not share_a_fingerprint(thin, thin)


def test_huge_fields_give_few_terms_and_keep_the_first():
    words = iter(f"w{number}" for number in range(100_000))

    def text(size):
        return " ".join(islice(words, size))

    lists = ("persons", "organizations", "names", "locations", "themes")
    fields = {name: tuple(text(30) for _ in range(300)) for name in lists}
    huge = replace(
        article(text(20_000), text=text(20_000), **fields),
        url=f"https://a.example/{'-'.join(a + b for a in 'bcdfghjk' for b in 'lmnpqrst')}",
    )
    found = set(terms_of(huge).entries.keys)
    assert 400 < len(found) < 512
    assert keys("w0") < found


def test_a_batch_may_be_empty_and_an_article_may_have_no_terms():
    assert len(terms_of()) == len(terms_of().entries.keys) == 0
    terms = terms_of(article(""), article("dam"), article("?!", themes=("",), names=("-",)))
    assert terms.starts.tolist() == [0, 0, 1, 1]
    assert not terms.fingerprints[:, :PAGE_PRINT].any()


@given(odd_articles())
def test_any_text_gives_ascending_keys_that_all_have_a_label(each):
    terms = terms_of(each)
    assert (np.diff(terms.entries.keys.astype(np.int64)) > 0).all()
    assert terms.entries.ranks.any(axis=1).all()
    assert all(terms.labels(np.arange(terms.starts[-1])))


@given(st.lists(odd_articles(), max_size=3), st.booleans())
def test_no_term_depends_on_the_rest_of_the_batch_or_on_its_being_cut_in_parts(articles, in_parts):
    parts = [terms_of(*articles), terms_of(), terms_of(*articles)]
    batch = Terms.concatenate(parts) if in_parts else terms_of(*articles, *articles)
    for n, alone in enumerate(map(terms_of, articles * 2)):
        rows = np.arange(*batch.starts[n : n + 2])
        assert batch.labels(rows) == alone.labels(rows - batch.starts[n])
        for column in ("keys", "kinds", "ranks", "traits", "pieces", "shares"):
            assert np.array_equal(
                getattr(batch.entries, column)[rows], getattr(alone.entries, column)
            )
        for column in ("sizes", "sources", "seeds", "fingerprints"):
            assert np.array_equal(getattr(batch, column)[n], getattr(alone, column)[0])
