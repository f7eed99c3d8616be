"""The sources that `run` and a cluster's ingest role follow."""

from collections.abc import Callable, Iterator

from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.source import GdeltSource
from newsvec.streams.inputs.source import Context, Source
from newsvec.streams.slot import POSTED


def live_sources(
    settings: SourceSettings, progress: Callable[[int, int], None] = lambda *_: None
) -> list[Source]:
    """Return the sources that the settings name. `progress` is told of GDELT's backlog.

    Raises:
        InputError: An address or a list of feeds cannot be used.
    """
    sources: dict[str, Source] = {}
    if not settings.no_gdelt:
        sources["gdelt"] = GdeltSource(settings, progress)
    if settings.rss:
        from newsvec.streams.inputs.rss.source import RssSource

        sources["rss"] = RssSource(settings)
    if not (sources or settings.until_idle):
        sources[POSTED] = _AwaitingPosts()
    return [*sources.values(), _Followed(list(sources) or [POSTED])]


class _AwaitingPosts(Source):
    """Keeps a run with no feed going, which the sources that bring posts do not."""

    def slots(self, context: Context) -> Iterator[None]:
        yield None
        context.stop.wait()


class _Followed(Source):
    """Saves the names of the sources, so that `status` leaves out those of earlier runs."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def slots(self, context: Context) -> Iterator[None]:
        context.save("followed", self._names)
        yield None
