import numpy as np
import pytest

from newsvec.models.verbatim.words import SPELLING, slug_words, spell_name, spell_word, words_of


def keys(spelled):
    return np.frombuffer(spelled, SPELLING)["key"].tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("U.S. mayor&#8217;s $3.5m, 20,000 jobs", ["US", "mayor", "3.5", "m", "20,000", "jobs"]),
        ("DAM OPENS", ["Dam", "Opens"]),
        ("大坝启用 Velm", ["大坝", "坝启", "启用", "Velm"]),
        ("เขื่อน", ["เขื่", "ขื่อ", "ื่อน"]),
        ("नया बांध खुला।", ["नया", "बांध", "खुला"]),
    ],
)
def test_text_is_cut_into_words_in_any_script(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize(
    "variants",
    [
        ("Zelensky", "Zelenskyy", "zelenskiy", "Зеленский"),
        ("Canada", "Canadians"),
        ("opens", "Opening"),
        ("Lanaudière", "lanaudiere"),
        ("20,000", "20000"),
    ],
)
def test_variants_of_a_word_share_a_key(variants):
    assert len({keys(spell_word(word))[0] for word in variants}) == 1


def test_other_words_have_other_keys():
    words = ["Iran", "Iraq", "Austria", "Australia", "2024", "2025", "中国", "中过"]
    assert len({keys(spell_word(word))[0] for word in words}) == len(words)


def test_a_name_has_the_keys_of_its_words_and_a_place_those_of_its_first_part():
    words = keys(spell_word("ila") + spell_word("Ren"))
    assert keys(spell_name("ila ren")) == keys(spell_name("Ila-Ren, Velm, Oskar")) == words


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/world-news/2026-03-02/dam-opens-in-9-days-id48213.html?a=b-c", "dam opens in 9 days"),
        ("/dam_opens/0b6e51f2-77aa-4c1d-9a01-5c2e8d7f3b10", "dam opens"),
        ("/caf%C3%A9-opens#top-of-the-page", "café opens"),
        ("/news/48213", ""),
        ("", ""),
    ],
)
def test_a_slug_is_the_worded_part_of_the_path(path, words):
    assert slug_words(f"https://the-daily-planet.example{path}") == words.split()
