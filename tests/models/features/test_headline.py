import pytest

from newsvec.models.features.headline import clean_headline, headline_of
from newsvec.streams.inputs.parsing.articles import own_article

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
    "title",
    [
        f"{HEADLINE} - minister",
        "Velm-Oskar line reopens",
        "Planet: Velm - dam opens at last",
        "Velm's mayor — and Velm News — at a crossroads",
        "Daily Planet",
        "",
    ],
)
def test_the_headlines_own_parts_stay(title):
    assert clean_headline(title, "dailyplanet.example") == title


@pytest.mark.parametrize(
    "form",
    [
        "UPDATE 2-{}",
        "RPT-CORRECTED-WRAPUP 1-{}",
        "(2nd LD) {}",
        "(Reuters) - {}",
        "BREAKING NEWS: {}",
        "Just in – {}",
        "PILNE: {}",
        "【速報】{}",
        "Guest Columnist: {}",
        "Letters to the Editor: {}",
        "Opinion | {} - The Harbour Gazette",
        "Business: {}",
        "{} - Channel 9 Eyewitness",
        "{} – The Northern Courier",
        "{} - CBS 3 Springfield - WSHM",
        "{} — velmnow.example",
        "{} By Wirepress",
        "{} - Times of Velm - Local news and sport",
        "{} - The Islander",
        "Tribune Editorial: {}",
        "{} (VIDEO) | Island Tribune",
        "{} – live updates",
    ],
)
def test_flags_sections_bylines_and_other_outlets_names_are_cut_off(form):
    assert clean_headline(form.format(HEADLINE), "kqzx.example") == HEADLINE


@pytest.mark.parametrize(
    "title",
    [
        "Chile: earthquake shakes the capital",
        "Watch Dogs: five things to know",
        "Live-action remake tops the box office",
        "COVID-19 cases rise in Velm",
        "BREAKING: Dam",
        "Talks are over – Kremlin",
        "Talks are over for this year - FM Oskar",
        "Forecast for the coming week - Boston",
        "Dam Opens At Velm - And It Is Good News",
        "First pictures from the new film - Star Wars",
        "Five Things To Know Before Sunday - The Final Season",
        "Fishing Boat Sunk By Valdorian Vessel",
        "Data Firm Acquired By Bloomberg",
        "Shares of Example Motors fall (EXM)",
    ],
)
def test_what_only_looks_like_a_label_stays(title):
    assert clean_headline(title, "kqzx.example") == title


def test_whatever_google_news_appends_is_an_outlet():
    url = "https://news.google.com/rss/articles/CBMiAAa1?oc=5"
    article = own_article({"url": url, "title": f"{HEADLINE} - minister - de Volkskrant"})
    assert headline_of(article) == f"{HEADLINE} - minister"
