import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from newsvec.models.article import Article, without_title
from newsvec.models.features.terms import Features
from newsvec.models.naming import Namer
from newsvec.streams.limits import MAX_NAME_CHARS
from tests.support.matching import texts, untrained
from tests.support.news import article

MACRON = ["Talks with President Emmanuel Macron begin", "Unions press Emmanuel Macron on pensions"]


def names_after(earlier, title, **fields):
    articles = [article(each, **fields) for each in (*earlier, title)]
    return Namer({}).named(articles)[-1].names


@pytest.mark.parametrize(
    ("title", "names", "locations"),
    [
        ("OpenAI CEO Sam Altman is fired by the board", ["OpenAI", "Sam Altman"], []),
        ("French President Emmanuel Macron visits China on Monday", ["Emmanuel Macron"], ["China"]),
        ("Microsoft Hires Sam Altman After Board Fires Him", ["Microsoft", "Sam Altman"], []),
        ("MICROSOFT HIRES SAM ALTMAN AFTER BOARD FIRES HIM", ["MICROSOFT", "SAM ALTMAN"], []),
        ("Israel-Hamas truce holds, U.S. officials say", ["Hamas"], ["Israel", "US"]),
        ("Farmers warn Ursula von der Leyen of strikes", ["Ursula von der Leyen"], []),
        ("Shares in the Bank of England fall sharply", ["Bank of England"], []),
        ("Sen. Bernie Sanders backs Conan O'Brien again", ["Bernie Sanders", "Conan O'Brien"], []),
        ("Biden's iPhone is a good Black Friday deal", ["Biden", "iPhone", "Black Friday"], []),
        ("PARIS: Flights to New York are cancelled", ["New York"], ["Paris"]),
        ("Floods close the harbour in November - Harbour Gazette", [], []),
        ("大坝决堤", [], []),
    ],
)  # fmt: skip
def test_names_and_places_are_found_in_a_headline(title, names, locations):
    [found] = Namer({}).named([article(title)])
    assert (list(found.names), list(found.locations)) == (names, locations)
    assert found.derived_names == bool(names or locations)


@pytest.mark.parametrize(
    ("lead", "names"),
    [
        ("Talks with Mara Quill end Read Full Article at Zorbo.com", ["Mara Quill"]),
        ("Mara Quill won. The post Dam Opens appeared first on Zorbo .", ["Mara Quill"]),
        ("Mara Quill won. The post Floods close the Zorbo", ["Mara Quill"]),
        ("The post Mara Quill holds is vacant", ["Mara Quill"]),
        ("Mara Quill in 2021. (Tom Venn/AFP via Getty Images)", ["Mara Quill"]),
        ("Photo by Tom Venn / The Zorbo Microsoft is hiring", ["Microsoft"]),
        ("Image: Zorbo Pictures The film stars Mara Quill", ["Mara Quill"]),
        ("PARIS (Reuters) - Unions met the agency (IMF) today", ["IMF", "Paris"]),
        ("Owners tried to outwit the government Three of them were jailed", []),
        ("The vote is on Jan. 6 at 8 am ET, the MPs said", []),
        ("A warning to the North as pro-Palestinian and South Korean groups meet", []),
        ("Long talks between Mr Price and the WHO ended badly", ["Price", "WHO"]),
        ("Epic Games is sued in Rio de Janeiro", ["Epic Games", "Rio de Janeiro"]),
        ("Watch Musk leave", ["Musk"]),
        ("What South Korea Wants From The Talks", ["South Korea"]),
    ],
)
def test_a_lead_gives_whole_names_and_no_credits_trailers_or_common_words(lead, names):
    [found] = Namer({}).named([article("Floods close the harbour", text=lead)])
    assert [*found.names, *found.locations] == names


def test_capitals_say_nothing_of_german_nouns_or_of_a_sentences_first_word():
    german = "Die Regierung von Olaf Scholz streitet über den Haushalt"
    assert names_after([], german, language="deu") == ("Olaf Scholz",)
    assert names_after([], "Na co czeka Donald Tusk?", language="pol") == ("Donald Tusk",)


def test_a_surname_stands_for_the_longer_name_in_its_own_article():
    lead = "The board has dismissed Mara Quill, who founded it."
    assert names_after([], "Bakery chain fires Quill", text=lead) == ("Mara Quill",)


def test_a_surname_stands_for_a_person_of_the_stream_only_where_that_is_clear():
    alone, wife = "Macron flies home", "Crowds greet Brigitte Macron at the gates"
    assert names_after(MACRON, alone) == ("Emmanuel Macron",)
    assert names_after([], alone) == names_after([*MACRON, wife], alone) == ("Macron",)
    house = ["Talks at the White House end badly"] * 9
    assert names_after(house, "Bill passes the House again") == ("House",)


def test_a_known_person_is_parted_from_the_name_before():
    earlier = ["Board fires CEO Sam Altman today"] * 4
    title = "Staff cheer as OpenAI Sam Altman returns"
    assert names_after(earlier, title) == ("Sam Altman", "OpenAI")


@pytest.mark.parametrize("title", ["Rozmowa o planach Donalda Tuska", "Co dalej z rządem Tuska"])
def test_an_inflected_name_gets_its_plain_form(title):
    earlier = ["Dziś premier Donald Tusk odwiedzi powodzian"] * 2
    assert names_after(earlier, title, language="pol") == ("Donald Tusk",)


@pytest.mark.parametrize("fields", [{"persons": ("Mara Quill",)}, {"tone": 0.0, "word_count": 90}])
def test_listed_names_and_gdelts_empty_lists_stay(fields):
    listed = article(MACRON[0], **fields)
    assert Namer({}).named([listed]) == [listed]


def test_its_memory_is_bounded():
    namer = Namer({})
    titles = [f"We met President Ann Q{n % 40_000}x today" for n in range(60_000)]
    namer.named([article(t) for t in titles + [f"We met Dr Q{n}x Smith here" for n in range(99)]])
    surnames = [surname for shard in namer.changes().values() for surname in shard.values()]
    assert len(surnames) == 256 * 64
    assert max(len(surname.counts) for surname in surnames) == 12
    assert namer.changes() == {}


WORDS = st.sampled_from([*" ".join(MACRON).split(), "of", "van", "U.S.", "Mr.", "Monday", "J."])
PROSE = st.lists(WORDS | texts(surrogates=False), max_size=8).map(" ".join)


@given(st.lists(st.tuples(PROSE, PROSE, st.sampled_from(["", "pol", "deu"])), max_size=5))
def test_any_text_gives_tidy_names_that_change_no_vector(rows):
    articles = [replace(article(""), title=t, text=x, language=code) for t, x, code in rows]
    named = Namer({}).named(articles)
    for names in (each for one in named for each in (one.names, one.locations)):
        assert len(set(names)) == len(names)
        assert all(0 < len(name) <= MAX_NAME_CHARS and name == name.strip() for name in names)
    stored = msgspec.json.decode(msgspec.json.encode(named), type=list[Article])
    before, after = (untrained().model.embed(Features(each)) for each in (articles, stored))
    assert before.vectors.tobytes() == after.vectors.tobytes()


def test_a_title_is_cut_from_a_query():
    queries = "French President Emmanuel Macron", "Dr. Quill", "Prime Minister", "General Motors"
    expected = ["Emmanuel Macron", "Quill", "Prime Minister", "General Motors"]
    assert list(map(without_title, queries)) == expected
