"""The labelled sets of real news that quality is measured on, from a folder of data.

The folder holds stories/NAME.labels.tsv, beside stories/NAME.jsonl[.gz] or, for a set named
gkg-STAMP, gdelt/slots/STAMP.*.zip. The sparse sets are made from one of those, and from
training/allsides.parquet.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from newsvec.streams.inputs.files.labels import Label, read_labels
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.slot import Slot

WHOLE = (
    "rss-2023-06-22", "rss-2023-11-22", "uci-2014-may", "kagi-2025", "gkg-20230702153000",
    "ntrex-a",
)  # fmt: skip
NAMES = (*WHOLE, "uci-thinned", "allsides")

_EVENTS_A_SLOT = 300
_ALLSIDES_SLOTS = 3  # the other events are left to fit on


class LabelledSet(NamedTuple):
    """Articles in order of arrival, and their labels by article id."""

    slots: list[Slot]
    labels: Mapping[str, Label]


def draws_of(name: str, folder: Path, seeds: int) -> list[LabelledSet]:
    """Return one of `NAMES`: once, or for each seed if it is a random sample."""
    if name == "uci-thinned":
        return [_thinned(folder, "uci-2014-may", seed) for seed in range(seeds)]
    return [_allsides(folder) if name == "allsides" else read_set(folder, name)]


def read_set(folder: Path, name: str) -> LabelledSet:
    """Read a set as it is stored."""
    return _read(_articles_of(folder, name), folder / f"stories/{name}.labels.tsv")


def _articles_of(folder: Path, name: str) -> list[Path]:
    patterns = f"stories/{name}.jsonl*", f"gdelt/slots/{name.removeprefix('gkg-')}.*.zip"
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _read(articles: Sequence[Path], labels: Path) -> LabelledSet:
    truth = read_labels(labels)
    return LabelledSet(list(read_slots(articles)), truth)


def _thinned(folder: Path, name: str, seed: int) -> LabelledSet:
    """Keep two or three articles of each event, and no history."""
    labels = pd.read_csv(folder / f"stories/{name}.labels.tsv", sep="\t", dtype={"story": str})
    [path], rng = _articles_of(folder, name), np.random.default_rng(seed)
    rows = pd.read_json(path, lines=True, convert_dates=False, dtype=False).merge(labels)
    kept = [
        event.sample(min(len(event), rng.choice((2, 3))), random_state=seed)
        for _, event in rows[rows.reprint == 0].groupby("story")
    ]
    return _of_table(pd.concat(kept).sort_values("time"))


def _allsides(folder: Path) -> LabelledSet:
    """It has no URLs or times. Each article gets a site, and the slots are a month apart."""
    rows = pd.read_parquet(folder / "training/allsides.parquet")
    events = pd.factorize(rows.story)[0]
    slots = np.random.default_rng(0).permutation(events.max() + 1)[events] // _EVENTS_A_SLOT
    rows = rows.assign(
        url=[f"https://site{n}.example/{n}" for n in range(len(rows))],
        time=[f"2021-{1 + slot:02}-01T12:00:00Z" for slot in slots],
        language="en",
        slot=slots,
    )
    rows = rows.sample(frac=1, random_state=0).sort_values("slot", kind="stable")
    return _of_table(rows[rows.slot < _ALLSIDES_SLOTS].drop(columns="slot"))


def _of_table(rows: pd.DataFrame) -> LabelledSet:
    """Go through files, so that the articles are read as a user's would be."""
    with TemporaryDirectory() as scratch:
        articles, labels = Path(scratch, "articles.jsonl"), Path(scratch, "labels.tsv")
        rows.drop(columns="story").to_json(articles, orient="records", lines=True)
        rows[["url", "story"]].to_csv(labels, sep="\t", index=False)
        return _read([articles], labels)
