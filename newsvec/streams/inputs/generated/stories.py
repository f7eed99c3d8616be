"""A planted story's cast, and the articles that are written about it."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple, TypeVar

from newsvec.streams.inputs.generated import vocabulary as words
from newsvec.streams.inputs.generated.vocabulary import Place, Template, Topic, pick, zipf

T = TypeVar("T")

_KNOWN_PER_TOPIC = 20_000
_TOWNS = 60_000
_GENERAL_THEMES = 900
_RARE_THEMES = 50_000


class Cast(NamedTuple):
    """Who and what a story is about. Each list starts with what matters most.

    Attributes:
        blanks: What fills the blanks in `headlines`.
    """

    topic: Topic
    headlines: list[str]
    blanks: dict[str, str]
    persons: list[str]
    organizations: list[str]
    landmarks: list[str]
    places: list[Place]
    themes: list[str]


class Copy(NamedTuple):
    """An article as written, before a site prints it. Its reprints have the same copy."""

    section: str
    headline: str
    language: str
    persons: tuple[str, ...]
    organizations: tuple[str, ...]
    names: tuple[str, ...]
    places: tuple[Place, ...]
    themes: tuple[str, ...]
    tone: float
    word_count: int


def draw_cast(rng: Random, *, known_share: float = 0.45) -> Cast:
    """Invent a story. About `known_share` of its names recur in its topic; the rest are new."""
    topic_number = zipf(rng, len(words.TOPICS), flat=12)
    topic = words.TOPICS[topic_number]

    def someone() -> int:
        if rng.random() < known_share:
            return topic_number * _KNOWN_PER_TOPIC + zipf(rng, _KNOWN_PER_TOPIC, flat=0.7)
        return rng.getrandbits(40)

    persons = [words.person(someone()) for _ in range(4)]
    organizations = [_organization(someone(), topic) for _ in range(3)]
    home = words.town(zipf(rng, _TOWNS, flat=40) if known_share else _TOWNS + rng.getrandbits(22))
    name = words.word(rng.getrandbits(40))
    blanks = {
        "person": persons[0],
        "org": organizations[0],
        "town": home.name,
        "thing": f"{pick(rng, words.QUALITIES)} {pick(rng, topic.things)}",
        "name": name,
        "count": str(3 + zipf(rng, 95, flat=20)),
    }
    themes = [topic.themes[zipf(rng, len(topic.themes), flat=1.5)] for _ in range(22)]
    return Cast(
        topic=topic,
        headlines=pick(rng, topic.plots),
        blanks=blanks,
        persons=persons,
        organizations=organizations,
        landmarks=[f"{name} {topic.name.title()} Project", words.landmark(someone())],
        places=[home, words.country_of(home), words.town(zipf(rng, _TOWNS, flat=3))],
        themes=list(dict.fromkeys(themes)),
    )


def write_report(rng: Random, cast: Cast, language: str) -> Copy:
    """Write one site's report: part of the cast, and strangers who are named in passing."""
    length = min(rng.lognormvariate(-0.28, 0.75), 8.0)  # against the mean article

    def passing(mean: float) -> range:
        return range(int(mean * length + rng.random()))

    persons = _some(rng, cast.persons, length)
    persons += [words.person(rng.getrandbits(40)) for _ in passing(2.2)]
    organizations = _some(rng, cast.organizations, length)
    organizations += [_organization(zipf(rng, 10**7), cast.topic) for _ in passing(0.8)]
    landmarks = _some(rng, cast.landmarks, length)
    landmarks += [words.landmark(zipf(rng, 10**7, flat=3)) for _ in passing(0.8)]
    places = _some(rng, cast.places, length)
    places += [words.town(zipf(rng, _TOWNS // 10)) for _ in passing(1.6)]
    places += [words.country_of(words.town(rng.randrange(1000))) for _ in passing(1.4)]
    themes = [theme for theme in cast.themes if rng.random() < 0.2 + 0.6 * length]
    themes += [_general_theme(zipf(rng, _GENERAL_THEMES, flat=3)) for _ in passing(16)]
    themes += [_rare_theme(zipf(rng, _RARE_THEMES, flat=10)) for _ in passing(1)]
    rng.shuffle(themes)
    # GDELT misses each kind of name in about a quarter of its articles.
    found_persons, found_organizations, found_places = (rng.random() < 0.8 for _ in range(3))
    return Copy(
        section=cast.topic.name,
        headline=_headline(rng, cast, language),
        language=language,
        persons=_distinct(persons) if found_persons else (),
        organizations=_distinct(organizations) if found_organizations else (),
        names=_distinct(persons[:1] + organizations[:1] + landmarks + persons + organizations),
        places=_distinct(places) if found_places else (),
        themes=_distinct(themes) if length > 0.28 else (),
        tone=round(rng.gauss(cast.topic.tone, 2), 14),
        word_count=int(480 * length) + 20,
    )


def write_notice(rng: Random, cast: Cast, template: Template) -> Copy:
    """Fill in a template. Its notices share nearly everything but their subject."""
    organizations = (cast.organizations[0], *template.boilerplate[:2])
    return Copy(
        section=template.section,
        headline=pick(rng, template.headlines).format_map(cast.blanks),
        language="eng",
        persons=(),
        organizations=organizations,
        names=_distinct([f"{cast.blanks['name']} Group", *organizations, *template.boilerplate]),
        places=(cast.places[0],),
        themes=tuple(template.themes),
        tone=round(rng.gauss(0, 1), 14),
        word_count=rng.randrange(150, 700),
    )


def _headline(rng: Random, cast: Cast, language: str) -> str:
    other = pick(rng, cast.persons[1:]) if rng.random() < 0.3 else words.person(rng.getrandbits(40))
    if language != "eng":
        blanks = cast.blanks | {
            blank: words.transliterate(cast.blanks[blank], language) for blank in ("person", "town")
        }
        return pick(rng, words.FOREIGN_FRAMES[language]).format(
            core=cast.topic.translations[language].format_map(blanks),
            other=words.transliterate(other, language),
        )
    return pick(rng, pick(rng, words.FRAMES)).format(
        core=pick(rng, cast.headlines).format_map(cast.blanks),
        other=other,
        group=pick(rng, words.GROUPS),
        reaction=pick(rng, words.REACTIONS),
        occasion=pick(rng, words.OCCASIONS),
        mood=pick(rng, words.MOODS),
        outcome=pick(rng, words.OUTCOMES),
    )


def _organization(number: int, topic: Topic) -> str:
    return f"{words.word(number)} {topic.bodies[number % len(topic.bodies)]}"


def _general_theme(rank: int) -> str:
    if rank < len(words.COMMON_THEMES):
        return words.COMMON_THEMES[rank]
    depth, topic = divmod(rank, len(words.TOPICS))
    return words.TOPICS[topic].themes[depth]


def _rare_theme(rank: int) -> str:
    return f"TAX_WORLDLANGUAGES_{words.word(rank).upper()}"


def _some(rng: Random, items: Sequence[T], length: float) -> list[T]:
    """Keep the first item most often, and more of the rest in a long article."""
    chance = min(0.5 + 0.5 * length, 0.95)
    return [item for rank, item in enumerate(items) if rng.random() < chance / (1 + 0.8 * rank)]


def _distinct(items: Sequence[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
