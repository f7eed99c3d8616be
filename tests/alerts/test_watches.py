import pytest

from newsvec.alerts.watches import Subjects, Watch
from tests.support.news import article


def counts(watch, headline, **fields):
    return bool(Subjects([watch]).of(article(headline, **fields), headline))


@pytest.mark.parametrize(
    ("name", "headline", "language", "expected"),
    [
        ("Apple", "Apple’s profit falls", "", True),
        ("Apple", "APPLE PROFIT FALLS", "", True),
        ("Apple", "The best apple pie", "", False),
        ("Apple", "Applebee's closes", "", False),
        ("apple", "Apple closes", "", True),
        ("WHO", "Who won?", "", False),
        ("NASA", "Nasa delays launch", "", True),
        ("Nestle", "Nestlé recalls milk", "", True),
        ("Coca Cola", "Coca-Cola raises prices", "", True),
        ("Bank of America", "America of Bank", "", False),
        ("AT&T", "Outage at AT&T", "", True),
        ("Google", "Ex-Google engineer jailed", "", False),
        ("Google", "Google rival raises funds", "", False),
        ("Orlen", "Prezes Orlenu odwołany", "pol", True),
        ("Intel", "Intels", "eng", False),
        ("トヨタ", "米国でトヨタがリコール", "jpn", True),
        ("华为", "为华人发声", "zho", False),
    ],
)
def test_a_headline_has_a_name_as_whole_words(name, headline, language, expected):
    assert counts(Watch(name="W", names=(name,)), headline, language=language) == expected


def test_listed_names_count_only_without_a_headline():
    watch = Watch(name="W", names=("Twitter",))
    assert not counts(watch, "Riots spread in France", organizations=("Twitter",))
    assert counts(watch, "", organizations=("Twitter", "Police"))
    assert not counts(watch, "", organizations=("Police", "Twitter"))


def test_an_exclusion_or_an_unwanted_value_rules_an_article_out():
    unwanted = {"source": ("spam.example",)}
    watch = Watch(name="W", names=("Amazon",), exclude=("Rainforest",), not_include=unwanted)
    assert counts(watch, "Amazon cuts jobs")
    assert not counts(watch, "Amazon burns", text="The rainforest is dry.")
    assert not counts(watch, "Amazon cuts jobs", source="spam.example")


def test_a_watch_without_names_goes_by_its_theme():
    watch = Watch(name="W", include={"theme": ("flood",)})
    assert counts(watch, "Rivers rise", themes=("NATURAL_DISASTER_FLOOD",))
    assert not counts(watch, "Rivers rise", themes=("TAX_FNCACT_POLICE",))
