"""What the commands say of watchlists and their alerts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.read import in_words
from newsvec.cli.terminal import counted, note, printable

if TYPE_CHECKING:
    from newsvec.alerts.watchlists import Watchlists
    from newsvec.streams.storage.state.alerts import Delivery


def read_watchlists(path: Path | None, *, sends: bool) -> "Watchlists | None":
    """Read `--watchlists`, if it is given."""
    if path is None:
        return None
    from newsvec.alerts.watchlists import Watchlists

    return Watchlists(path, sends=sends)


@contextmanager
def showing_alerts(data: Path) -> Iterator[None]:
    """Print, at the end, the alerts that were published meanwhile."""
    from newsvec.streams.storage.folder import read_folder
    from newsvec.streams.storage.topics import RecordDecoder

    with read_folder(data) as folder:
        start, decode = folder.topics.end("alerts"), RecordDecoder("alerts")
        yield
        start = {0: max(start[0], folder.topics.removed("alerts")[0])}
        values = [value for page in folder.topics.read("alerts", start) for value in page.values]
    for record in filter(None, map(decode, values)):
        click.echo("\n".join(map(printable, in_words(record))))
    note(f"{counted(len(values), 'alert')} would have fired. A replay sends none.")


def delivery_lines(delivery: "Delivery") -> Iterator[str]:
    """Yield what `status` says of alerts."""
    watches = f"{delivery.watches:,} watch{'' if delivery.watches == 1 else 'es'}"
    yield f"{watches}, {counted(delivery.waiting, 'message')} waiting to be sent"
    if delivery.problem:
        yield f"the last edit was not taken: {delivery.problem}"
    for each in delivery.failing:
        since = f"{each.since:%Y-%m-%d %H:%M} UTC"
        yield f"{each.receiver} has failed since {since}: {each.cause}; {each.waiting:,} waiting"
