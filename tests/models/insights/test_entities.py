from random import Random

import pytest

from benchmarks import insights as measured
from newsvec.models.insights.entities import Sample, neighbours, suggest_entities
from newsvec.models.insights.names import close_spellings
from newsvec.query.topic_model import without_reprints
from tests.support.insights import reports
from tests.support.news import article

KNOWN = ["Orla Venn", "Mayor Orla Venn", "Tomas Quill", "Zoë Ångström", "Marrowby Coastguard"]


def around(naming, others):
    everything = Sample([*naming, *others], len(naming) + len(others))
    found = neighbours("orla venn", Sample(naming, len(naming)), everything)
    return {each.name: each for each in found}


def test_closeness_is_the_cosine_and_a_thinly_attested_neighbour_is_less_steady():
    naming = [
        *reports(16, persons=("Orla Venn", "Tomas Quill", "Mayor Orla Venn")),
        *reports(4, site="few", persons=("Orla Venn", "Ines Dray")),
    ]
    found = around(naming, reports(9, site="b", persons=("Tomas Quill",)) + reports(900, site="c"))
    assert list(found) == ["Tomas Quill", "Ines Dray"]
    assert found["Tomas Quill"].closeness == pytest.approx(16 / (20 * 25) ** 0.5, abs=0.01)
    assert found["Tomas Quill"].steadiness == 1 > found["Ines Dray"].steadiness


def test_names_that_meet_by_chance_are_hidden():
    rng, crowd = Random(0), [f"Person {n}" for n in range(40)]
    news = [
        article("x", f"site{n}.example", persons=tuple(rng.sample([*crowd, "Orla Venn"], 5)))
        for n in range(1000)
    ]
    naming = [each for each in news if "Orla Venn" in each.persons]
    assert not around(naming, [each for each in news if "Orla Venn" not in each.persons])


def test_a_byline_is_no_neighbour_unless_one_site_is_all_there_is():
    own = [article(f"Piece {n}", persons=("Orla Venn", "Staff Writer")) for n in range(20)]
    assert not around(own, reports(300))
    assert list(around(own, [article(f"Other {n}") for n in range(300)])) == ["Staff Writer"]


def test_reprints_are_left_out_of_a_sample():
    wire = [article("Floods close the harbour at Marrowby", f"{n}.example") for n in range(3)]
    short = [article("Floods", f"{n}.example") for n in range(2)]
    assert without_reprints(wire + short) == [wire[0], *short]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Orla Ven", ["Orla Venn"]),
        ("venn orla", ["Orla Venn"]),
        ("quil", ["Tomas Quill"]),
        ("zoe angstrom", ["Zoë Ångström"]),
        ("Marrowby", ["Marrowby Coastguard"]),
        ("Xyzzy", []),
        ("!!", []),
    ],
)
def test_a_misspelt_or_partial_name_gets_suggestions(typed, meant):
    assert close_spellings(typed, KNOWN) == meant


def test_suggestions_are_what_close_sites_name_and_the_article_does_not():
    own = article("Wave hits Marrowby", persons=("Venn",))
    near = reports(3, persons=("Orla Venn", "Tomas Quill"), locations=("Marrowby, Elovia",))
    one_site = [article(f"Far {n}", "far.example", persons=("Ines Dray",)) for n in range(9)]
    found = suggest_entities(own, [(each, 0.7) for each in near + one_site])
    assert [(each.name, each.sources) for each in found] == [("Tomas Quill", 3), ("Ines Dray", 1)]


@pytest.mark.slow
def test_suggestions_beat_popularity_on_real_rows(real_data):
    path = real_data / "gdelt/slots/20230702153000.gkg.csv.zip"
    _, ours, popular = measured.suggestion_recall([path])
    assert ours > 1.5 * popular > 0
