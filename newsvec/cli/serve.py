"""`newsvec serve`, and the dashboard of every other command that has one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import settings
from newsvec.cli.terminal import note
from newsvec.settings import ClusterSettings, FolderSettings, ServerSettings

if TYPE_CHECKING:
    from newsvec.streams.storage.connect import Connection


@contextmanager
def serving(
    connect_fn: Callable[[], "Connection"],
    server: ServerSettings,
    *,
    healthy: Callable[[], bool],
    data: Path | None = None,
) -> Iterator[str]:
    """Serve the dashboard and the API from background threads, and yield their URL.

    Args:
        connect_fn: Opens the deployment. The connection is closed when the block ends.
        server: Where to listen, and who may read.
        healthy: Answers `/healthz`.
        data: The data folder, which keeps the catalog between runs. Without one, as in a cluster,
            the catalog is built in a temporary folder.

    Raises:
        InputError: The port is taken, or the host is open to others with no token or `public`.
    """
    from newsvec.streams.readers.catalog import Catalog
    from newsvec.streams.readers.insights.cache import FOLDER
    from newsvec.streams.storage.folder import is_generated
    from newsvec.web.server import listen, running, url_of
    from newsvec.web.site import Site

    with ExitStack() as stack:
        listener = stack.enter_context(listen(server))
        connection = stack.enter_context(connect_fn())
        parent = data or Path(stack.enter_context(TemporaryDirectory(prefix="newsvec-")))
        catalog = stack.enter_context(closing(Catalog(parent / "catalog", connection.topics)))
        url, generated = url_of(listener), data is not None and is_generated(data)
        with running(
            Site(connection, catalog, healthy, generated, parent / FOLDER), server, listener
        ):
            note(f"The dashboard is at {url}")
            yield url


@click.command()
@settings(folder=FolderSettings, cluster=ClusterSettings, server=ServerSettings)
def serve(folder: FolderSettings, cluster: ClusterSettings, server: ServerSettings) -> None:
    """Serve the dashboard and the API, without following a feed."""
    from newsvec.streams.storage.connect import connect
    from newsvec.workers.health import stop_on_signal
    from newsvec.workers.logs import configure_logs

    configure_logs()
    data = None if cluster.kafka else folder.data
    with (
        stop_on_signal() as stop,
        serving(lambda: connect(folder, cluster), server, healthy=lambda: True, data=data),
    ):
        stop.wait()
