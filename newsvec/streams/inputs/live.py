"""The sources that `run` and a cluster's ingest role follow."""

from collections.abc import Callable, Iterator

from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.download import FetchSlot, fetch_slot
from newsvec.streams.inputs.gdelt.source import GdeltSource
from newsvec.streams.inputs.source import Context, Health, Source
from newsvec.streams.slot import Origin


def live_sources(
    settings: SourceSettings,
    progress: Callable[[int, int], None] = lambda *_: None,
    fetch: FetchSlot = fetch_slot,
) -> list[Source]:
    """Return the sources that the settings name. `progress` is told of GDELT's backlog.

    Raises:
        InputError: An address or a list of feeds cannot be used.
    """
    sources: list[Source] = []
    if not settings.no_gdelt:
        sources.append(GdeltSource(settings, progress, fetch))
    if settings.rss:
        from newsvec.streams.inputs.rss.source import RssSource

        sources.append(RssSource(settings))
    return sources or [_AwaitingPosts(settings.until_idle)]


class _AwaitingPosts(Source):
    """Keeps a run going when it follows nothing, which the sources that bring posts do not."""

    def __init__(self, until_idle: bool) -> None:
        self._until_idle = until_idle

    def slots(self, context: Context) -> Iterator[None]:
        yield None
        if not self._until_idle:
            context.stop.wait()

    def health(self) -> dict[Origin, Health]:
        return {}
