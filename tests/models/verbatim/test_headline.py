import pytest

from newsvec.models.verbatim.headline import clean_headline

HEADLINE = "Dam opens at Velm after nine years"


@pytest.mark.parametrize(
    ("title", "source"),
    [
        (f"{HEADLINE} - The Daily Planet", "dailyplanet.example"),
        (f"{HEADLINE} – Velm Broadcasting Corporation", "vbc.example"),
        (f"{HEADLINE} | Region | Anything", "planet.example"),
        (f"Daily Planet — {HEADLINE}", "daily-planet.example"),
        (f"  {HEADLINE}\n|", "planet.example"),
    ],
)
def test_the_sites_name_and_sections_are_cut_off(title, source):
    assert clean_headline(title, source) == HEADLINE


def test_a_chinese_site_name_is_cut_at_its_underscore():
    assert (
        clean_headline("维尔姆大坝历时九年终于启用_星球日报", "a.example")
        == "维尔姆大坝历时九年终于启用"
    )


@pytest.mark.parametrize(
    "title", [f"{HEADLINE} - minister", "Velm-Oskar line reopens", "Daily Planet", ""]
)
def test_the_headlines_own_parts_stay(title):
    assert clean_headline(title, "dailyplanet.example") == title
