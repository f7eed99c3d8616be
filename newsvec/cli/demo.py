"""`newsvec demo`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import option, settings
from newsvec.cli.read import in_words
from newsvec.cli.serve import announce_dashboard
from newsvec.cli.terminal import note, printable
from newsvec.cli.writing import follow_sources
from newsvec.errors import InputError
from newsvec.settings import FolderSettings, PipelineSettings, ServerSettings, SourceSettings

if TYPE_CHECKING:
    from newsvec.streams.records import SlotRecord, StoryRecord
    from newsvec.streams.storage.topics import Position

_RETENTION_DAYS = 7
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
    from newsvec.streams.inputs.generated.feed import play

    if data and data.exists() and any(data.iterdir()):
        raise InputError(f"{data} is not empty. Give generated news a new folder of its own.")
    os.environ["no_proxy"] = "*"  # the feed is on loopback, where no proxy could reach it
    note("This news is generated: every person, place and site is fictional. Ctrl-C stops.")
    with TemporaryDirectory(prefix="newsvec-demo-") as scratch:
        files, folder = Path(scratch, "feed"), FolderSettings(data=data or Path(scratch, "data"))
        files.mkdir()
        with play(files) as played:
            following = SourceSettings(feed=(played.url,), since=played.since, poll_seconds=0.5)
            pipeline = PipelineSettings(retention_days=_RETENTION_DAYS)
            stories = _StoryPrinter(folder.data)
            follow_sources(
                following,
                folder,
                pipeline,
                server,
                stories.show_new,
                on_serving=stories.link_to,
                generated=True,
            )


class _StoryPrinter:
    """Prints each story when it has formed and whenever it doubles, with its page's address."""

    def __init__(self, data: Path) -> None:
        self._data, self._dashboard = data, ""
        self._position: Position | None = None
        self._printed: dict[str, int] = {}

    def link_to(self, dashboard: str) -> None:
        self._dashboard = dashboard
        announce_dashboard(dashboard)

    def show_new(self, _: "SlotRecord") -> None:
        from newsvec.query.history import decoded
        from newsvec.streams.records import StoryRecord
        from newsvec.streams.storage.folder import read_folder

        with read_folder(self._data) as folder:
            for page in folder.topics.read("stories", self._position):
                self._position = page.position
                for story in decoded(StoryRecord, page.values):
                    self._show(story)

    def _show(self, story: "StoryRecord") -> None:
        worth = max(_SOURCES_WORTH_PRINTING, 2 * self._printed.get(story.id, 0))
        if story.sources >= worth and not story.merged_into:
            self._printed[story.id] = story.sources
            page = f"{self._dashboard}story/{story.id}"
            print(*map(printable, in_words(story)), page, sep="  ", flush=True)
