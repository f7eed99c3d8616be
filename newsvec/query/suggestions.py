"""The values that the filters may take, and those of them that some typed text may mean."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from newsvec.models.article import Article
from newsvec.models.features.publisher import publisher_of
from newsvec.models.insights.names import (
    close_spellings,
    every_name,
    name_key,
    theme_label,
    theme_name,
)
from newsvec.query.catalog.tokens import fold
from newsvec.query.codes import country_names
from newsvec.query.history import History
from newsvec.query.indexes import WindowStories, read_sample

_SAMPLED_ARTICLES = 5000
_STORIES_FOR_NAMES = 5000
_MOST_VALUES = 20_000
_SUGGESTED = 8
_FEWEST_LETTERS = 4  # for a misspelling to be told from another word


def known_values(history: History) -> dict[str, list[str]]:
    """Return each facet's values in a sample of the window, in words, commonest first."""
    import pycountry  # slow to import

    (sample, _), countries = read_sample(history, _SAMPLED_ARTICLES), country_names()
    languages = (pycountry.languages.get(alpha_3=each.language) for each in sample)
    named = [countries[code] for each in sample for code in each.countries if code in countries]
    return {
        "entity": known_names(history, sample),
        "theme": _commonest(
            theme_label(t) for each in sample for t in each.themes if theme_name(t)
        ),
        "source": _commonest(map(publisher_of, sample)),
        "country": _commonest([*named, *sorted(countries.values())]),
        "language": _commonest(each.name.partition(" (")[0] for each in languages if each),
    }


def known_names(history: History, sample: Sequence[Article]) -> list[str]:
    """Return the names of a sample and of the larger stories, commonest first."""
    names = [name for article in sample for name in every_name(article).values()]
    names += [n for s in WindowStories(history).largest(_STORIES_FOR_NAMES) for n in s.entities]
    return _commonest(name for name in names if "," not in name)


def _commonest(values: Iterable[str]) -> list[str]:
    distinct: dict[str, str] = {}
    for value, _ in Counter(filter(None, values)).most_common(_MOST_VALUES):
        distinct.setdefault(name_key(value), value)
    return list(distinct.values())


def suggested(text: str, values: Sequence[str]) -> list[str]:
    """Return the first values with a word that starts with `text`, or else close spellings."""
    start = f" {fold(name_key(text))}"
    found = list(islice((each for each in values if start in f" {fold(each)}"), _SUGGESTED))
    return found if found or len(text) < _FEWEST_LETTERS else close_spellings(text, values)
