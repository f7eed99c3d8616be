import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from newsvec.models.verbatim.terms import Kind, extract_terms
from tests.support.news import article

BODY = {
    "names": ("Ila Ren", "Bo Talvik", "Velm Water Board", "Oskar Valley", "Mira Dunn"),
    "themes": ("WATER", "ENERGY", "LEADER", "ECON_TRADE", "PROTEST"),
}


def labels(each, kind):
    terms = extract_terms([each])
    return {label for label, own in zip(terms.labels, terms.kinds, strict=True) if own == kind}


def share_a_fingerprint(*articles):
    one, other = extract_terms(articles).fingerprints
    return ((one == other) & (one != 0)).any()


def test_a_word_of_the_headline_and_of_a_name_is_one_term_that_shows_the_name():
    each = article("Talvik opens dam", persons=("Bo Talvik",), locations=("Velm, Oskar",))
    assert len(extract_terms([each]).keys) == 5
    assert labels(each, Kind.WORD) == {"opens", "dam"}
    assert labels(each, Kind.NAME) == {"Bo Talvik"}
    assert labels(each, Kind.PLACE) == {"Velm, Oskar"}


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Denver Police Hunt Nightclub Gunman On Sunday", {"Denver"}),
        ("Police close bridge near Fort Worth", {"Fort", "Worth"}),
    ],
)
def test_a_bare_headline_gives_its_names(title, names):
    assert labels(article(title), Kind.NAME) == names


def test_lead_text_is_read_without_its_markup():
    each = article(
        "", text='<p><a href="https://x.example/y">dam</a> opens https://t.example/z</p>'
    )
    assert labels(each, Kind.WORD) == {"dam", "opens"}


def test_a_reprint_shares_its_headline_or_its_body():
    original = article("Dam opens at Velm after nine years", **BODY)
    assert share_a_fingerprint(original, article("Dam Opens At Velm After Nine Years | Two"))
    assert share_a_fingerprint(original, article("Velm has its dam", **BODY))
    assert not share_a_fingerprint(original, article("Dam opens at Oskar after nine years"))


def test_a_short_headline_or_a_few_names_make_no_fingerprint():
    thin = article("Letters to editor", names=("Daily Planet",), themes=BODY["themes"])
    assert not share_a_fingerprint(thin, thin)


def test_huge_fields_give_few_terms():
    words = [f"w{number}" for number in range(20_000)]
    text, items = " ".join(words), tuple(" ".join(words[n : n + 30]) for n in range(0, 9000, 30))
    each = article(text, text=text, names=items, locations=items, themes=items)
    assert len(extract_terms([each]).keys) < 300


@given(st.lists(st.text(), min_size=4, max_size=4))
def test_any_text_gives_ascending_keys_and_finite_emphasis(texts):
    title, text, name, path = texts
    each = article(title, text=text, names=(name,), locations=(name,), themes=(name,))
    terms = extract_terms([replace(each, url=f"https://a.example/{path}")])
    assert (np.diff(terms.keys.astype(np.int64)) > 0).all()
    assert np.isfinite(terms.emphasis).all()
    assert len(terms.labels) == len(terms.keys) == terms.starts[-1]
