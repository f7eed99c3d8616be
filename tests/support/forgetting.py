"""News with articles to forget, whose every trace can be searched for."""

from newsvec.models.article import Article, stable_id
from newsvec.streams.slot import SLOT_LENGTH, Event, Mention, Reject
from tests.support.news import START, article, slot

FLOOD = {"persons": ("Orla Venn", "Tomas Quill"), "locations": ("Marrowby, Elovia",)}


def at(url, title, time=START, **fields):
    return Article(id=stable_id(url), url=url, title=title, time=time, language="eng", **fields)


LEAD = at(
    "https://www.secret.example/flood",
    "Floods close Marrowby harbour as river bursts its banks, says Xyzzyman",
    persons=(*FLOOD["persons"], "Zed Xyzzyman"),
    locations=FLOOD["locations"],
    events=(7,),
)
VARIANT = at("http://secret.example/flood/?utm_source=x", LEAD.title, START + SLOT_LENGTH, **FLOOD)
ALONE = at("https://secret.example/alone", "Plughson wins the chess cup", persons=("Ada Plughson",))
URLS = [LEAD.url, ALONE.url]
TRACES = ("secret.example", "xyzzyman", "plughson")


def report(title, source, slots_later=1):
    return article(title, source, START + slots_later * SLOT_LENGTH, language="eng", **FLOOD)


OTHERS = [
    report("Marrowby harbour shut by floods after river bursts banks", "two.example"),
    report("River floods force closure of Marrowby harbour", "three.example"),
]
LATER = report("Floods close Marrowby harbour as the river bursts banks", "four.example", 2)


def news():
    event = Event(id=7, actors=("COASTGUARD", ""), action="073", url=LEAD.url)
    reject = Reject(file="a.jsonl", line=3, reason="the time is missing", text=ALONE.url)
    mention = Mention(8, LEAD.id, LEAD.url)
    return [
        slot(LEAD, ALONE, events=[event], rejects=[reject]),
        slot(*OTHERS, VARIANT, mentions=[mention]),
    ]


def traces_in(text):
    return [trace for trace in TRACES if trace in str(text).lower()]
