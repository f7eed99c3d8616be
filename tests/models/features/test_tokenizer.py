from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsvec.models.features.tokenizer import ACRONYM, CAPITAL, NUMBER, tokenize
from newsvec.models.pretrained import pretrained
from tests.support.matching import texts, words_of


def words(*texts):
    return tokenize(texts, pretrained().lexicon, prose=len(texts))[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("U.S. mayor’s $3.5m, 20,000 jobs", ["U.S", "mayor", "3.5m", "20,000", "jobs"]),
        ("Dam opens.Mayor cheers", ["Dam", "opens", "Mayor", "cheers"]),
        ("He said 'no' to it", ["He", "said", "no", "to", "it"]),
        ("地震中国 Velm", ["地震", "中国", "Velm"]),
        ("नया बांध खुला।", ["नया", "बांध", "खुला"]),
        ("ＤＡＭ \U0001f30a opens", ["DAM", "opens"]),
    ],
)
def test_text_is_cut_into_words_in_any_script(text, expected):
    assert words_of(text) == expected


def test_a_script_without_spaces_loses_no_character():
    text = "รัฐบาลเปิดเขื่อนใหม่"
    found = words_of(text)
    assert "".join(found) == text
    assert 1 < len(found) < len(text)


@pytest.mark.parametrize(
    "variants",
    [
        ("Zelensky", "Zelenskyy", "zelenskiy", "Зеленский"),
        ("Russia", "Russians"),
        ("opens", "Opening", "OPENED"),
        ("Lanaudière", "lanaudiere"),
        ("20,000", "20000"),
        ("U.S.", "US"),
        ("harbour", "har\u00adbour"),
        ("Germany", "Германия", "德国"),
    ],
)
def test_variants_of_a_word_share_a_key(variants):
    keys = words(*variants).keys
    assert len(keys) == len(variants)
    assert len(set(keys)) == 1


def test_a_word_in_ascii_is_translated_only_in_foreign_prose():
    texts = ["Germany", "Niemcy wysyłają czołgi", "Tanks were sent to Mr Niemcy", "Niemcy czołgi"]
    _, found = tokenize(texts, pretrained().lexicon, prose=3)
    germany, *_ = found.keys
    assert [germany in found.keys[a:b] for a, b in pairwise(found.starts)] == [1, 1, 0, 0]


def test_other_words_have_other_keys():
    keys = words("Iran", "Iraq", "Austria", "Australia", "2024", "2025", "中国", "日本").keys
    assert len(set(keys)) == len(keys) == 8


def test_a_word_keeps_how_it_was_written():
    traits = words("dam Dam NATO 737").traits
    assert traits.tolist() == [0, CAPITAL, CAPITAL | ACRONYM, NUMBER]


def test_an_unknown_compound_is_read_as_its_known_parts():
    compound, parts = words("volcanoharbour"), words("volcano harbour")
    assert set(compound.pieces[0]) == set(parts.pieces[:, 0])
    assert compound.shares.tolist() == [[0.5, 0.5]]


@given(texts())
def test_the_words_of_any_text_lie_in_it_in_order(text):
    joined, found = tokenize([text], pretrained().lexicon)
    assert (np.diff([0, *found.spans.ravel(), len(joined)]) >= 0).all()
    assert (found.spans[:, 1] > found.spans[:, 0]).all()
    assert ((found.pieces >= 0) & (found.pieces < len(pretrained().table.codes))).all()
    assert (found.shares.sum(axis=1) <= 1 + 1e-6).all()


@given(st.lists(texts(), max_size=4))
def test_no_word_depends_on_the_texts_beside_it(batch):
    together = words(*batch)
    for n, text in enumerate(batch):
        rows, alone = slice(*together.starts[n : n + 2]), words(text)
        for column in ("keys", "traits", "pieces", "shares"):
            assert np.array_equal(getattr(together, column)[rows], getattr(alone, column))


@pytest.mark.parametrize("letter", ["a", "щ", "7", "坝", "ﷺ", "U."])
def test_an_endless_word_is_cut_up(letter):
    assert 0 < np.diff(words(letter * 3000).spans).max() <= 80
