"""A running affair among generated news, with a slot every two hours."""

from datetime import timedelta
from itertools import cycle, islice, product

import pytest
from msgspec.msgpack import decode, encode

from newsvec.models.matching.book import StoryBook
from newsvec.models.matching.stories import StoryState
from tests.support.matching import Stream, report
from tests.support.news import generated_slots

FIRED = ("fires", "ousts", "sacks", "removes", "dismisses")
BACK = ("reinstates", "rehires", "brings back", "restores", "takes back")
ENDINGS = ("", "after row", "in late vote", "amid turmoil", "sources say", "stunning staff")
TRICKLE = [3] + [1] * 15


def headlines(verbs):
    parts = product(ENDINGS, ("chief", "founder", "boss"), verbs)
    return cycle(f"Norvale board {verb} {role} Ila Talvik {end}" for end, role, verb in parts)


class Affair:
    def __init__(self):
        self.stream, self.latest = Stream(), {}
        self._slots = iter(generated_slots(40, size=20, step=timedelta(hours=2)))

    def tell(self, titles, counts, others=1):
        """Add so many reports to each of the next slots, beside `others` slots' other news."""
        reports = []
        for count in counts:
            slots = list(islice(self._slots, others))
            batch = [report(title, slots[0].time) for title in islice(titles, count)]
            outcome = self.stream.add(batch + [each for slot in slots for each in slot.articles])
            self.latest |= {story.id: story for story in outcome.stories}
            reports += batch
        return reports

    def story_of(self, reports):
        [story] = set(self.stream.stories(reports))
        return self.latest[f"{story:016x}"]


@pytest.fixture
def affair():
    return Affair()


def test_a_wave_is_a_new_story_of_the_saga_and_gets_what_follows(affair):
    firing = affair.tell(headlines(FIRED), TRICKLE)
    back = affair.tell(headlines(BACK), [14, 3, 1])
    old, new = affair.story_of(firing), affair.story_of(back)
    assert (old.articles, new.articles) == (len(firing), len(back))
    assert old.saga == new.saga == old.id
    assert any(verb in old.headline for verb in FIRED)
    assert any(verb in new.headline for verb in BACK)


def test_a_reprint_stays_with_its_original_after_a_wave(affair):
    firing = affair.tell(headlines(FIRED), TRICKLE)
    affair.tell(headlines(BACK), [14])
    reprint = affair.tell(iter([firing[-1].title]), [1])
    assert affair.story_of(firing + reprint).reprints == 1


@pytest.mark.parametrize(
    ("counts", "others"),
    [([1, 1, 2, 1], 1), ([14], 14)],
    ids=["a trickle", "a rise of the whole stream"],
)
def test_an_old_story_goes_on_without_a_wave(affair, counts, others):
    titles = headlines(FIRED)
    reports = affair.tell(titles, TRICKLE) + affair.tell(titles, counts, others)
    assert affair.story_of(reports).articles == len(reports)


def test_a_story_is_not_cut_on_its_first_day(affair):
    reports = affair.tell(headlines(FIRED), [*TRICKLE[:10], 30])
    assert affair.story_of(reports).articles == len(reports)


def test_a_story_that_was_stored_without_a_successor_opens():
    book, fields = StoryBook(), decode(encode(StoryState(7, 0, 0, articles=3)))
    book.keep(0, {7: encode(fields[: StoryState.__struct_fields__.index("successor")])})
    assert book.glance(7).id == 7
    assert (book.find(7).articles, book.find(7).successor) == (3, None)
