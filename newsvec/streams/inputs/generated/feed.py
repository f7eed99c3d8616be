"""Writes generated slots into a folder, as GDELT publishes them."""

import hashlib
import io
import zipfile
from datetime import datetime
from pathlib import Path

from newsvec.streams.inputs.generated.tables import events_table, gkg_table, mentions_table, stamp
from newsvec.streams.inputs.generated.world import Generated, World, as_slot
from newsvec.streams.slot import SLOT_LENGTH


def write_slot(
    world: World,
    time: datetime,
    folder: Path,
    *,
    translated: bool = False,
    light: bool = False,
    listed: bool = True,
) -> list[Generated]:
    """Write one slot's three zips, and return its articles.

    Args:
        world: What to report on.
        time: Any time in the slot.
        folder: Where to write. It is made if need be.
        translated: Write the translated feed's slot, not the English one's.
        light: Leave out GCAM, which newsvec does not read. Never do so to measure speed.
        listed: Then name the slot in the feed's lastupdate file.
    """
    generated = world.slot(time, translated)
    slot = as_slot(generated, time, translated)
    tables = {
        "export.CSV": events_table(slot.events, slot.time),
        "mentions.CSV": mentions_table(slot.articles, slot.time),
        "gkg.csv": gkg_table(generated, slot.time, light=light),
    }
    folder.mkdir(parents=True, exist_ok=True)
    listing = ""
    for table, content in tables.items():
        name = f"{stamp(slot.time)}{'.translation' if translated else ''}.{table}"
        archive = _zipped(name, content)
        _publish(folder / f"{name}.zip", archive)
        md5 = hashlib.md5(archive, usedforsecurity=False).hexdigest()
        listing += f"{len(archive)} {md5} http://feed.example/gdeltv2/{name}.zip\n"
    if listed:
        _publish(folder / f"lastupdate{'-translation' if translated else ''}.txt", listing.encode())
    return generated


def write_feed(
    world: World,
    folder: Path,
    start: datetime,
    slots: int,
    *,
    translation: bool = False,
    light: bool = False,
    labels: Path | None = None,
) -> int:
    """Write a run of slots, and return how many articles they hold.

    Args:
        world: What to report on.
        folder: Where to write. It is made if need be.
        start: Any time in the first slot.
        slots: How many slots to write.
        translation: Write the translated feed as well as the English one.
        light: As for `write_slot`.
        labels: Where to write each article's `url`, `story` and `reprint`, separated by tabs.
    """
    truth = [
        f"{each.article.url}\t{each.story}\t{each.reprint:d}\n"
        for time in (start + n * SLOT_LENGTH for n in range(slots))
        for translated in ((False, True) if translation else (False,))
        for each in write_slot(world, time, folder, translated=translated, light=light)
    ]
    if labels:
        labels.write_text("".join(["url\tstory\treprint\n", *truth]), "utf-8")
    return len(truth)


def _publish(path: Path, content: bytes) -> None:
    """Write a file so that a server never sees a part of it."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def _zipped(name: str, content: bytes) -> bytes:
    """Make a zip of one member. It has a fixed date, so that a slot is always the same bytes."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=3)
    return archive.getvalue()
