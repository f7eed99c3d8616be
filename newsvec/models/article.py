"""The article, as every stage sees it, and the short forms of its names."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import blake2b

import msgspec

# "King" and "Pope" are not among them, since papers write no other name for those.
_TITLES = """
    president minister premier chancellor secretary senator sen rep representative gov governor
    mayor speaker judge attorney ambassador chairman chairwoman chair chief ceo cfo cto pm mp ag
    director commissioner spokesman spokeswoman spokesperson leader founder coach captain officer
    professor prof dr mr mrs ms sir gen lt col sgt capt actor singer
    prezydent prezes marszałek poseł lider präsident kanzler président presidente ministre ministro
"""
TITLES = frozenset(_TITLES.split())


class Article(msgspec.Struct, kw_only=True, gc=False):
    """One news article. No list holds an item twice, and each is in order of first mention.

    Attributes:
        id: Sixteen hex digits that depend on the URL alone.
        time: When the article entered the stream, in UTC. For GDELT, its slot's stamp.
        page_time: When its page says that it was published, if GDELT found that. It may be wrong.
        source: The site, such as "example.com".
        text: Lead text, plain like the title. GDELT has none; users' own articles may.
        language: The headline's language as a three-letter code, or "" when unknown.
        names: Every proper name found, of any kind (GDELT's AllNames).
        locations: Places, most specific part first, as in "Kano, Kano, Nigeria".
        countries: The FIPS 10-4 codes of those places.
        tone: From -100 (negative) to 100, when known.
        word_count: The length of the full text, when known.
        events: GDELT event ids. They never enter the article's vector.
        revision: 0 at first, and higher in an update: the same URL with a new headline.
        derived_names: It came with no names, so newsvec found `names` and `locations` in its
            headline and lead text. They never enter its vector.
    """

    id: str
    url: str
    time: datetime
    page_time: datetime | None = None
    title: str = ""
    source: str = ""
    text: str = ""
    language: str = ""
    persons: tuple[str, ...] = ()
    organizations: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    themes: tuple[str, ...] = ()
    tone: float | None = None
    word_count: int | None = None
    events: tuple[int, ...] = ()
    revision: int = 0
    derived_names: bool = False


def stable_id(text: str) -> str:
    """Return the id of a URL, or of any other text that identifies a record."""
    return blake2b(text.encode(), digest_size=8).hexdigest()


def without_title(name: str) -> str:
    """Return "Emmanuel Macron" for "French President Emmanuel Macron"."""
    words = name.split()
    ends = [at + 1 for at, word in enumerate(words[:-1]) if word.lower().rstrip(".") in TITLES]
    return " ".join(words[max(ends, default=0) :])


def short_name(place: str) -> str:
    """Return "Kano" for "Kano, Kano, Nigeria"."""
    return place.partition(",")[0]


def places_named_in(text: str, places: Iterable[str]) -> list[str]:
    """Return the places whose short name begins a word of a text, as "Kano" does "Kano's"."""
    named = []
    for place in places:
        at = text.find(name := short_name(place))
        # In scripts without spaces or capitals, a name may follow a letter.
        while at > 0 and text[at - 1].lower() != text[at - 1].upper():
            at = text.find(name, at + 1)
        if at >= 0:
            named.append(place)
    return named
