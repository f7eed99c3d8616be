from copy import deepcopy
from datetime import timedelta

import numpy as np
import pytest

from newsvec.models.arrays import unit_rows
from newsvec.models.gist import glove, space
from newsvec.models.gist.learner import HALF_LIFE_SECONDS
from newsvec.models.trainer import Trainer
from tests.support.matching import embed, learn, report, untrained
from tests.support.news import START, article

DAY = timedelta(days=1)
HALF_LIFE = timedelta(seconds=HALF_LIFE_SECONDS["day"])
FILLERS = ("today", "again", "latest", "live", "report", "update", "video", "photos", "analysis")


def counts(trainer):
    names, _, counts = trainer.model.gist.term_vectors(10_000)
    return dict(zip(names, counts, strict=True))


def company(make):
    """Articles in which two names stand together. They are too short to be reprints."""
    return [make(f"Talvik, Oskarby: {filler}") for filler in FILLERS]


def likeness(trainer, one, other, part="gist"):
    vectors = embed(trainer, [report(one), report(other)], part)
    return vectors[0] @ vectors[1]


@pytest.mark.parametrize("part", ["sif", "siamese", None])
def test_the_period_teaches_that_two_names_go_together(part):
    """It fails if GloVe stops training: nothing else can bring these two closer."""
    titles = "Talvik resigns after long inquiry", "Protests spread across Oskarby"
    before = likeness(untrained(), *titles, part)
    trainer = learn(untrained(), company(report))
    assert likeness(trainer, *titles, part) > before + (0.2 if part else 0.08)
    assert likeness(trainer, titles[0], "Protests spread across Quillan", part) < before + 0.15


def test_training_recovers_planted_groups():
    rng = np.random.default_rng(1)
    names = ["".join(rng.choice(list("bcdfgklmnprtvz"), 6)).title() for _ in range(60)]
    drawn = ([*(n % 3 * 20 + rng.integers(20, size=3)), rng.integers(60)] for n in range(900))
    trainer = learn(untrained(), [report("", persons=tuple(names[n] for n in d)) for d in drawn])

    found, directions, _ = trainer.model.gist.term_vectors(1000)
    vectors = unit_rows(directions.astype(np.float32))
    vectors = vectors[[found.index(f"person:{name.lower()}") for name in names]]
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, :20]
    assert np.mean(nearest // 20 == np.arange(60)[:, None] // 20) > 0.95


def test_one_source_that_repeats_itself_teaches_less_than_many_sources():
    one, many = (learn(untrained(), company(make)) for make in (article, report))
    assert counts(one)["word:talvik"] < 0.4 * counts(many)["word:talvik"]
    titles = "Talvik resigns after long inquiry", "Protests spread across Oskarby"
    assert likeness(one, *titles) < likeness(many, *titles) - 0.05


def test_what_was_taught_fades():
    trainer = learn(untrained(), company(report))
    titles = "Talvik resigns after long inquiry", "Protests spread across Oskarby"
    for days in range(1, 8):
        learn(trainer, [report("Weather")], START + days * DAY)
    assert likeness(trainer, *titles, "siamese") == pytest.approx(
        likeness(untrained(), *titles, "siamese"), abs=0.05
    )


def test_a_common_term_counts_for_less_in_sif_than_a_rare_one():
    articles = [report("", persons=("Talvik", f"a{n}", f"b{n}")) for n in range(500)]
    probes = [report("", persons=names) for names in (("Talvik", "a1"), ("Talvik",), ("a1",))]
    probe, common, rare = embed(learn(untrained(), articles), probes, "sif")
    assert probe @ rare > probe @ common + 0.1


@pytest.mark.parametrize(
    ("times", "half_lives"),
    [
        ([HALF_LIFE], 1),
        ([HALF_LIFE, HALF_LIFE / 2, HALF_LIFE], 1),
        ([9000 * DAY], 2),
        ([9000 * DAY, 0 * DAY, HALF_LIFE], 3),
        ([-50 * DAY], 0),
    ],
    ids=["in order", "a late slot", "a gap", "a wrong date", "old news"],
)
def test_counts_fade_with_the_stream_whatever_the_gaps_and_wrong_dates(times, half_lives):
    trainer = learn(untrained(), [report("Talvik")])
    before = counts(trainer)["word:talvik"]
    for time in times:
        learn(trainer, [report("Weather")], START + time)
    assert counts(trainer)["word:talvik"] == pytest.approx(before * 0.5**half_lives)


def test_terms_are_named_by_their_kind_in_lower_case():
    each = report("Flash flood", persons=("Ann Oru",), locations=("Velm, Oskar",), themes=("DAM",))
    names = set(counts(learn(untrained(), [each, report("", organizations=("ACME",))])))
    assert {"word:flood", "phrase:flash flood", "person:ann oru", "word:oru"} <= names
    assert {"place:velm", "theme:dam", "organization:acme"} <= names


def test_a_long_name_is_cut_between_characters():
    names = counts(learn(untrained(), [report("", persons=("ж" * 30 + " " + "щ" * 30,))]))
    assert "person:" + "ж" * 20 in names


def test_bounds_hold_and_a_flood_of_names_evicts_the_rare_ones(monkeypatch):
    for module in (glove, space):
        monkeypatch.setattr(module, "VOCABULARY", 1024)
    monkeypatch.setattr(glove, "CELLS", 4096)
    trainer = learn(untrained(), company(report))
    before = counts(trainer)["word:talvik"]
    for flood in range(4):
        names = (tuple(f"n{flood}x{n}x{k}" for k in range(6)) for n in range(300))
        learn(trainer, [report("", persons=each) for each in names])
    learn(trainer, [report("Quillan")])

    assert (trainer.report().vocabulary, trainer.report().cells) == (1024, 4096)
    assert counts(trainer)["word:talvik"] == before
    assert "word:quillan" in counts(trainer)
    assert sum(name.startswith("person:n0x") for name in counts(trainer)) < 900


def test_old_articles_among_the_new_do_not_age_what_was_learned():
    trainer = untrained()
    for hour in range(4):
        learn(trainer, [report("Velm dam opens", START + timedelta(hours=hour))])
        learn(trainer, [report("Ferry runs aground", START - timedelta(days=30 * (hour + 1)))])
    assert trainer.model.gist.clock == pytest.approx(3 / 12)


def with_current_news():
    trainer = untrained()
    for minutes in range(8):
        learn(trainer, [report(f"Talvik {FILLERS[minutes]}")], START + timedelta(minutes=minutes))
    return trainer


def replay(trainer, days):
    for day in days:
        learn(trainer, [report(f"Quillan, day {-day}")], START + day * DAY)
    return trainer


@pytest.mark.parametrize("replays", [[5], [8], [20], [8, 20]])
def test_current_counts_outlast_a_replay_of_old_news_and_a_restart(replays):
    trainer = with_current_news()
    before = counts(trainer)["word:talvik"]
    for slots in replays:
        replay(trainer, range(-100, -100 + slots))
        trainer = Trainer.from_arrays(trainer.model, "day", deepcopy(trainer.arrays()))
        learn(trainer, [report("Weather")], START)
    assert counts(trainer)["word:talvik"] == pytest.approx(before)
    assert trainer.arrays().keys() == untrained().arrays().keys()


def test_replayed_news_has_counts_of_its_own_days():
    found = counts(replay(with_current_news(), range(-100, -80)))
    assert found["word:talvik"] < 0.001 * found["word:quillan"]


def test_old_news_that_runs_into_the_current_month_counts_towards_it():
    trainer = Trainer.untrained("space", "month")
    for minutes in range(8):
        learn(trainer, [report("Talvik")], START + 25 * DAY + timedelta(minutes=minutes))
    replay(trainer, range(-20, 0))
    learn(trainer, [report("Oskarby")], START + 10 * DAY)
    learn(trainer, [report("Weather")], START + 25 * DAY)
    assert "word:oskarby" in counts(trainer)
