"""Generated articles as rows of GDELT's three tables."""

import html
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from random import Random

import numpy as np

from newsvec.models.article import Article
from newsvec.streams.inputs.generated.vocabulary import Place, pick
from newsvec.streams.inputs.generated.world import EVENTS_PER_SLOT, Generated, slot_time
from newsvec.streams.slot import Event


def stamp(time: datetime) -> str:
    """Write a time in UTC as GDELT does."""
    return f"{time:%Y%m%d%H%M%S}"


def gkg_table(generated: Sequence[Generated], time: datetime, *, light: bool) -> bytes:
    """Return a slot's GKG file. Light rows leave out GCAM, which is three quarters of a row."""
    slot = stamp(time)
    rng = Random(slot)
    rows = []
    for number, each in enumerate(generated):
        gcam = "" if light else pick(rng, _gcam_pool())
        rows.append(_gkg_row(rng, each, slot, number, gcam))
    return _table(rows)


def mentions_table(articles: Sequence[Article], time: datetime) -> bytes:
    """Return a slot's Mentions file, in order of event id. Some pairs repeat, as in the feed."""
    slot = stamp(time)
    rng = Random(slot)
    mentions = [(event, article) for article in articles for event in article.events]
    mentions += mentions[::25]
    rows = []
    for event, article in sorted(mentions, key=lambda mention: mention[0]):
        at = rng.randrange(3000)
        rows.append(
            f"{event}\t{stamp(slot_time(event // EVENTS_PER_SLOT))}\t{slot}\t1\t{article.source}\t"
            f"{article.url}\t{1 + at // 150}\t{at}\t{at + 60}\t{at + 25}\t{at % 2}\t"
            f"{10 + 10 * (at % 10)}\t{6 * (article.word_count or 0)}\t{article.tone}\t"
            f"{_translation(article)}\t"
        )
    return _table(rows)


def events_table(events: Sequence[Event], time: datetime) -> bytes:
    """Return a slot's Events file."""
    slot = stamp(time)
    year_fraction = f"{time.year + time.timetuple().tm_yday / 367:.4f}"
    rows = []
    for event in events:
        row = [str(event.id), slot[:8], slot[:6], slot[:4], year_fraction] + [""] * 56
        row[6], row[16] = event.actors
        row[25:29] = "1", event.action, event.action, event.action[:2]
        row[29:35] = "1", str(event.goldstein), "10", "1", "10", str(event.id % 977 / 97 - 5)
        if event.place:
            where = ["4", event.place, "", "", "", str(event.latitude), str(event.longitude), ""]
            row[35:59] = where * 3
        row[59:] = slot, event.url
        rows.append("\t".join(row))
    return _table(rows)


def _table(rows: Iterable[str]) -> bytes:
    return "\n".join([*rows, ""]).encode()


def _gkg_row(rng: Random, generated: Generated, slot: str, number: int, gcam: str) -> str:
    article, places = generated.article, generated.places
    url, words, tone = article.url, article.word_count or 0, article.tone or 0.0
    length = 6 * words
    count = f"AFFECT#{number % 90 + 2}#visitors#0######" if rng.random() < 0.15 else ""
    title = html.escape(article.title, quote=False).encode("ascii", "xmlcharrefreplace").decode()
    image = f"https://media.{article.source}/images/{slot[:8]}/{rng.getrandbits(160):x}.jpg"
    columns = (
        f"{slot}-{'' if article.language == 'eng' else 'T'}{number}",
        slot,
        "1",
        article.source,
        url,
        count and f"{count};" * 8,
        count and f"{count}#{words};" * 8,
        "".join([f"{theme};" for theme in article.themes]),
        _mentions(rng, article.themes, ",", length, repeats=0.75) + ";" * bool(article.themes),
        ";".join([_place(place, "") for place in places]),
        _mentions(rng, [_place(place, "#") for place in places], "#", length, repeats=1.6),
        ";".join(article.persons).lower(),
        _mentions(rng, article.persons, ",", length, repeats=0.3),
        ";".join(article.organizations).lower(),
        _mentions(rng, article.organizations, ",", length, repeats=0.55),
        f"{tone},{3 + rng.random():.14f},{3 * rng.random():.14f},{6 * rng.random():.14f},"
        f"{20 + rng.random():.13f},{rng.random():.3f},{words}",
        f"1#0#0#{slot[:4]}#{words};4#7#{number % 28 + 1}#0#{length}" * (rng.random() < 0.39),
        gcam and f"wc:{words},{gcam}",
        image * (rng.random() < 0.9),
        f"{image};{image}" * (rng.random() < 0.12),
        "",
        f"https://video.example/embed/{rng.getrandbits(240):x};" * (rng.random() < 0.5),
        f"{words}|{len(title)}||{title} , they said" * (rng.random() < 0.2),
        _mentions(rng, article.names, ",", length, repeats=0.28),
        f"{number + 2},people who took part,{words};" * int(7 * rng.random() ** 1.3),
        _translation(article),
        f"<PAGE_LINKS>{url}/more</PAGE_LINKS>" * (rng.random() < 0.6)
        + f"<PAGE_PRECISEPUBTIMESTAMP>{slot}</PAGE_PRECISEPUBTIMESTAMP>"
        + f"<PAGE_ALTURL_AMP>{url}/amp</PAGE_ALTURL_AMP>" * (rng.random() < 0.5)
        + f"<PAGE_TITLE>{title}</PAGE_TITLE>",
    )
    return "\t".join(columns)


def _mentions(rng: Random, items: Sequence[str], mark: str, length: int, repeats: float) -> str:
    """List items with offsets, out of order, adding about `repeats` later mentions of each."""
    if not items:
        return ""
    step = length // len(items) + 1
    again = int(repeats * len(items) + rng.random())
    later = [int(rng.random() ** 2 * len(items)) for _ in range(again)]
    mentions = [f"{items[n]}{mark}{n * step + 9 + int(rng.random() * length)}" for n in later]
    mentions += [f"{item}{mark}{n * step + 8}" for n, item in enumerate(items)]
    return ";".join(mentions)


def _place(place: Place, adm2: str) -> str:
    """Write a place. The column with offsets has one more field, which `adm2` closes."""
    kind, region = (4, f"{place.feature % 40:02}") if place.feature else (1, "")
    return (
        f"{kind}#{place.full_name}#{place.country}#{place.country}{region}#{adm2}"
        f"{place.latitude}#{place.longitude}#{place.feature or place.country}"
    )


def _translation(article: Article) -> str:
    language = article.language
    return "" if language == "eng" else f"srclc:{language};eng:GT-{language.upper()} 1.0"


@cache
def _gcam_pool() -> list[str]:
    """Return GCAM values to draw from: far more than a zip's window can hold, so none is free."""
    rng = np.random.default_rng(0)
    keys = sorted(f"c{book}.{entry}" for book in range(1, 19) for entry in range(1, 151))
    rates = rng.lognormal(-1.55, 2.0, len(keys))
    pool = []
    for length in rng.lognormal(0, 0.7, 96):
        counts = rng.poisson(rates * length).tolist()
        scores = enumerate(rng.normal(3, 2, 50).tolist())
        values = [f"{key}:{count}" for key, count in zip(keys, counts, strict=True) if count]
        values += [f"v{19 + n // 16}.{n % 16 + 1}:{score:.14f}" for n, score in scores]
        pool.append(",".join(values))
    return pool
