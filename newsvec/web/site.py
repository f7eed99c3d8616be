"""What routes work with."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from newsvec.query.catalog import Catalog
from newsvec.streams.storage.connection import Connection

if TYPE_CHECKING:
    from newsvec.query.replica import Replica


@dataclass
class Site:
    """One deployment, as it is served.

    Attributes:
        healthy: Whether the process's own work is turning.
        generated: The news is fictional, and its clock is not the wall's.
        insights: The folder that keeps the last topics and map.
        turns: A lock for each slow route.
        closing: Set when the server stops. Streams and background work end with it.
    """

    connection: Connection
    catalog: Catalog
    healthy: Callable[[], bool]
    generated: bool
    insights: Path
    turns: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    closing: threading.Event = field(default_factory=threading.Event)
    open_streams: int = 0
    _replica: "Replica | None" = None
    _replica_version: int = -1
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def replica(self) -> "Replica":
        """Return the model and the window, no older than the catalog. The first call loads them."""
        from newsvec.query.replica import Replica

        with self._lock:
            version = self.catalog.version
            if self._replica is None:
                self._replica = Replica(self.connection.store, self.connection.topics)
            elif version != self._replica_version:
                self._replica.refresh()
            self._replica_version = version
            return self._replica


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]
