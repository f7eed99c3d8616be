"""Slots in which the test decides how many sites name whom."""

from datetime import timedelta

from newsvec.streams.slot import SLOT_LENGTH
from tests.support.news import START, article, generated_slots

CAST = {
    "persons": ("Orla Venn", "Tomas Quill"),
    "organizations": ("Marrowby Coastguard",),
    "locations": ("Marrowby, Elovia",),
    "themes": ("NATURAL_DISASTER_TSUNAMI",),
}
BREAKS_AT = START + 9 * SLOT_LENGTH  # in the second period


def reports(count, time=START, site="site", title="Wave wrecks Marrowby harbour", **fields):
    """Articles from `count` sites, none a reprint of another."""
    minute = (time - START) // timedelta(minutes=1)
    return [
        article(f"{title}, report {minute}x{n}", f"{site}{n}.example", time, **fields)
        for n in range(count)
    ]


def is_the_wave(headline):
    """Tell the planted burst from the large stories of the generated news around it."""
    return headline.startswith("Wave wrecks")


def news_with_a_burst():
    """Eleven small slots. Orla Venn is a quiet name with other company, until a wave comes."""
    slots = generated_slots(11)
    earlier = {"persons": ("Orla Venn", "Ines Dray")}
    slots[2].articles += reports(6, slots[2].time, title="Pellam elects a mayor", **earlier)
    for slot in slots[9:]:
        slot.articles += reports(40, slot.time, **CAST)
    return slots
