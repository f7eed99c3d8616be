"""Derives named entities for the articles that have none, and normalises their spelling.

A last word alone, such as "Macron", stands for the longer name in its own article. Failing that,
it stands for a person whom the stream has nearly always meant by it. A person is known by a title,
so "House" is never taken for "White House".
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import msgspec
from msgspec.structs import replace

from newsvec.models.article import Article
from newsvec.models.features.headline import headline_of
from newsvec.models.features.proper_names import (
    IS_CERTAIN,
    IS_PLACE,
    IS_TITLED,
    Mention,
    NameFinder,
)
from newsvec.models.pretrained import pretrained

_LEAD_CHARACTERS = 500
_SHARDS = 256
_SURNAMES_A_SHARD = 64
_SPELLINGS_A_SURNAME = 12
_MEMORY = 400  # articles, after which a surname's counts are halved
_CLEAR_SHARE = 0.8
_LEAST_SHARE = 0.25

# What a feed puts after a lead: a link to the rest, or the post's title and the site's name.
_TRAILER = re.compile(
    r"(?:Read|Continue|Keep|View|Czytaj) (?i:(?:the )?(?:full|more|rest|reading|więcej|dalej))\b"
    r"|The (?:post|article) .{1,300} (?:appeared first|first appeared)"
)
_CREDITED = r"(?:[A-Z][\w.'\u2019&-]*+|via|for)"
# A picture's or a wire's credit. Where it runs into the lead, the last capital begins a sentence.
_CREDIT = re.compile(
    r"\((?:[^()/]{0,60}/ ?[A-Z]|(?:\w+ ){0,3}(?:Photo|Image))[^()]{0,80}\)"
    r"|\([A-Z][\w ]{1,20}\) ?(?:--?|\u2013|\u2014) "
    r"|(?:(?:Photo(?:graph)?|Image|Illustration|Graphic|Screenshot|Credit|Source image)s?(?::| by)"
    rf"|©|Fot\.)(?:[ /]+{_CREDITED}(?! (?!via |for )[a-z])){{1,12}}"
)


class Surname(msgspec.Struct, array_like=True, gc=False):
    """The last word of a name that has come after a title, and how articles have used it since.

    Attributes:
        alone: How many had it in no longer name.
        counts: How many had each longer name, as they spelled it.
        stems: The stems of each of those spellings.
        titled: The stems of the names that came after a title.
    """

    alone: int = 0
    counts: dict[str, int] = {}
    stems: dict[str, int] = {}
    titled: list[int] = []

    def count(self, written: str, stems: int, *, is_titled: bool) -> None:
        """Count an article that has a longer name."""
        if written not in self.counts and len(self.counts) == _SPELLINGS_A_SURNAME:
            rarest = min(self.counts, key=self.counts.__getitem__)
            del self.counts[rarest], self.stems[rarest]
            self.titled = [each for each in self.titled if each in self.stems.values()]
        self.counts[written], self.stems[written] = self.counts.get(written, 0) + 1, stems
        if is_titled and stems not in self.titled:
            self.titled.append(stems)
        if self.uses() > _MEMORY:
            self.alone //= 2
            self.counts = {name: (count + 1) // 2 for name, count in self.counts.items()}

    def uses(self) -> int:
        return self.alone + sum(self.counts.values())

    def known_end(self, written: str) -> str | None:
        """Return a far commoner name that `written` ends with, as "OpenAI Sam Altman" does."""
        least = (self.counts.get(written, 0) + 1) / _LEAST_SHARE
        ends = (
            n for n, count in self.counts.items() if count >= least and written.endswith(f" {n}")
        )
        return next(ends, None)

    def usual(self, stems: int) -> str | None:
        """Return a name's shortest common spelling, as "Donald Tusk" is of "Donalda Tuska"."""
        counts = {name: n for name, n in self.counts.items() if self.stems[name] == stems}
        least = _LEAST_SHARE * max(counts.values(), default=0)
        common = [(len(name), -n, name) for name, n in counts.items() if n >= least]
        return min(common)[2] if common else None

    def person(self) -> str | None:
        """Count an article that has the word alone, and return whom it clearly stands for."""
        self.alone += 1
        stems = self.stems[max(self.counts, key=self.counts.__getitem__)]
        own = sum(n for name, n in self.counts.items() if self.stems[name] == stems)
        longer = sum(self.counts.values())
        is_clear = own >= max(2, _CLEAR_SHARE * longer, _LEAST_SHARE * (own + self.alone))
        return self.usual(stems) if is_clear and stems in self.titled else None


Shard = dict[int, Surname]
"""Surnames by their stems."""


class Namer:
    """Resolves surnames to the full names that the stream has used. It is deterministic.

    Args:
        shards: What `changes` has returned so far.
    """

    def __init__(self, shards: dict[int, Shard]) -> None:
        self._shards = shards
        self._changed: set[int] = set()

    def named(self, articles: Sequence[Article]) -> list[Article]:
        """Return the articles, with `names` and `locations` for those that lack any."""
        named = list(articles)
        places = [place for place, article in enumerate(articles) if _lacks_names(article)]
        if not places:
            return named
        chosen = [articles[place] for place in places]
        texts = [text for each in chosen for text in (headline_of(each), _lead(each))]
        mentions = _finder().find(texts, [each.language for each in chosen for _ in range(2)])
        for at, own in groupby(mentions, lambda mention: mention[0] // 2):
            names, locations = self._resolved(list(own), chosen[at].language not in ("", "eng"))
            named[places[at]] = replace(
                chosen[at], names=names, locations=locations, derived_names=True
            )
        return named

    def changes(self) -> dict[int, Shard]:
        """Return the parts of its state that have changed since the last call."""
        changed, self._changed = self._changed, set()
        return {number: self._shards[number] for number in sorted(changed)}

    def _resolved(
        self, mentions: list[Mention], inflects: bool
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the names and the places of one article, each once."""
        full: dict[int, str] = {}  # by the stems of a longer name, and by those of its last word
        cut_off = []
        titled = {stems for _, _, stems, _, bits in mentions if bits & IS_TITLED}
        for _, written, stems, last, bits in mentions:
            if stems != last and stems not in full:
                name, is_titled = written, stems in titled
                if surname := self._surname(last, add=is_titled and bits & IS_CERTAIN > 0):
                    if name.count(" ") > 1 and (name := surname.known_end(name) or name) != written:
                        cut_off.append(written.removesuffix(f" {name}"))
                    elif bits & IS_CERTAIN:
                        surname.count(name, stems, is_titled=is_titled)
                    name = (inflects and surname.usual(surname.stems.get(name, stems))) or name
                full[stems] = name
                full.setdefault(last, name)
        names = []
        locations: dict[int, str] = {}
        for _, written, stems, last, bits in mentions:
            if stems != last:
                names.append(full[stems])
            elif bits & IS_PLACE:
                place = written.replace(".", "")  # "US" for "U.S.", and "Paris" for a dateline
                locations.setdefault(stems, place.title() if len(place) > 3 else place)
            else:
                word = written.replace(".", "")
                if last not in full:
                    surname = self._surname(last, add=False)
                    full[last] = (surname and surname.person()) or word
                names.append(full[last] if _ends_with(full[last], word, inflects) else word)
        return tuple(dict.fromkeys(names + cut_off)), tuple(locations.values())

    def _surname(self, stem: int, *, add: bool) -> Surname | None:
        """Return a surname's entry, evicting the least used one if a new entry is needed."""
        shard = self._shards.setdefault(stem % _SHARDS, {})
        if stem not in shard:
            if not add:
                return None
            if len(shard) == _SURNAMES_A_SHARD:
                del shard[min(shard, key=lambda key: shard[key].uses())]
            shard[stem] = Surname()
        self._changed.add(stem % _SHARDS)
        return shard[stem]


@cache
def _finder() -> NameFinder:
    return NameFinder(pretrained().lexicon)


def _lacks_names(article: Article) -> bool:
    """If it has a tone and a length, GDELT has read its whole text and found none."""
    if article.names or article.persons or article.organizations or article.locations:
        return False
    return article.tone is None or article.word_count is None


def _lead(article: Article) -> str:
    """Return the start of the lead text, without credits or a feed's trailer."""
    text = article.text[: 2 * _LEAD_CHARACTERS]
    if trailer := _TRAILER.search(text):
        text = text[: trailer.start()]
    if article.title:  # the trailer may be cut off
        text = text.partition(f"The post {article.title[:12]}")[0]
    text = _CREDIT.sub(" | ", text)
    return text if len(text) <= _LEAD_CHARACTERS else text[:_LEAD_CHARACTERS].rpartition(" ")[0]


def _ends_with(name: str, word: str, inflects: bool) -> bool:
    """A stem alone would take "Meta" for the "Mets", so only a case ending may differ."""
    last = name.rpartition(" ")[2]
    return last == word or (inflects and word.startswith(last[: max(len(last) - 1, 4)]))
