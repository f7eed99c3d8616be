"""`newsvec demo`."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option, settings
from newsvec.cli.records import in_words
from newsvec.cli.run import follow_feed
from newsvec.cli.terminal import note, printable
from newsvec.errors import InputError
from newsvec.settings import FeedSettings, FolderSettings, PipelineSettings, ServerSettings

if TYPE_CHECKING:
    from newsvec.streams.records import SlotRecord

_RETENTION_DAYS = 1 / 24
_SOURCES_WORTH_PRINTING = 3


@click.command()
@option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the demo's data in this new folder.  [default: a temporary one]",
)
@settings(server=ServerSettings)
def demo(data: Path | None, server: ServerSettings) -> None:
    """Play a generated feed through the real pipeline, and serve the dashboard.

    The news is fictional, a quarter of an hour passes every few seconds, and no network is needed.
    """
    from newsvec.streams.inputs.generated.demo import play

    if data and data.exists() and any(data.iterdir()):
        raise InputError(f"{data} is not empty. Give generated news a new folder of its own.")
    os.environ["no_proxy"] = "*"  # the feed is on loopback, where no proxy could reach it
    note("This news is generated: every person, place and site is fictional. Ctrl-C stops.")
    with TemporaryDirectory(prefix="newsvec-demo-") as scratch:
        files, folder = Path(scratch, "feed"), FolderSettings(data=data or Path(scratch, "data"))
        files.mkdir()
        with play(files) as played:
            feed = FeedSettings(feed=played.url, since=played.since, poll_seconds=0.5)
            pipeline = PipelineSettings(retention_days=_RETENTION_DAYS)
            follow_feed(feed, folder, pipeline, server, _story_printer(folder), generated=True)


def _story_printer(folder: FolderSettings) -> Callable[["SlotRecord"], None]:
    """Return a function that prints each story when it has formed, and whenever it doubles."""
    import msgspec

    from newsvec.streams.records import StoryRecord
    from newsvec.streams.storage.folder import read_folder
    from newsvec.streams.storage.topics.base import Position

    position: Position | None = None
    printed: dict[str, int] = {}

    def print_stories(_: "SlotRecord") -> None:
        nonlocal position
        with read_folder(folder.data) as opened:
            for page in opened.topics.read("stories", position):
                position = page.position
                for value in page.values:
                    story = msgspec.json.decode(value, type=StoryRecord)
                    worth = max(_SOURCES_WORTH_PRINTING, 2 * printed.get(story.id, 0))
                    if story.sources >= worth and not story.merged_into:
                        printed[story.id] = story.sources
                        print(*map(printable, in_words(story)), flush=True)

    return print_stories
