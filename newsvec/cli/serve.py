"""`newsvec serve`."""

from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, settings
from newsvec.cli.terminal import note
from newsvec.settings import ServerSettings

if TYPE_CHECKING:
    from newsvec.streams.storage.connection import Connection


@click.command()
@connected
@settings(server=ServerSettings)
def serve(connection: "Connection", server: ServerSettings) -> None:
    """Serve the dashboard and the API, without following a feed."""
    from newsvec.threads import tune_process

    tune_process()
    from newsvec.cli.inbox import submitting
    from newsvec.web.server import serving
    from newsvec.workers.health import stop_on_signal
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with (
        stop_on_signal() as stop,
        submitting(connection) as submit,
        serving(connection, server, submit=submit) as url,
    ):
        announce_dashboard(url)
        stop.wait()


def announce_dashboard(url: str) -> None:
    """Say where to point a browser."""
    note(f"The dashboard is at {url}")
