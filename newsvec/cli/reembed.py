"""`newsvec reembed`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import settings
from newsvec.cli.terminal import counted, note, progress_bar
from newsvec.cli.writing import migrate
from newsvec.settings import ClusterSettings, FolderSettings

if TYPE_CHECKING:
    from newsvec.streams.storage.connection import Connection


@click.command()
@settings(folder=FolderSettings, cluster=ClusterSettings)
def reembed(folder: FolderSettings, cluster: ClusterSettings) -> None:
    """Give every article that is kept a vector of the current space, after a change of model.

    The new vectors are published on `vectors`, and the old ones stay. If it is interrupted, run it
    again. Stop a data folder's writer first; a cluster's workers go on meanwhile.
    """
    from newsvec.streams.storage.state.model import learned_space
    from newsvec.workers import reembedding
    from newsvec.workers.logs import configure_logs

    configure_logs()
    with _writable(folder, cluster) as connection:
        with progress_bar("Embedding") as progress:
            count = reembedding.reembed(connection, progress)
        if count:
            space = learned_space(connection.store)
            note(f"Published {counted(count, 'vector')} of the space {space}.")
        else:
            note("Every article that is kept has a vector of the current space.")


@contextmanager
def _writable(folder: FolderSettings, cluster: ClusterSettings) -> Iterator["Connection"]:
    from newsvec.streams.storage.connection import connect
    from newsvec.streams.storage.folder import write_folder

    with connect(folder, cluster) as connection:  # this refuses a folder that has no data
        if connection.is_cluster:
            yield connection
            return
    with write_folder(folder.data) as opened:
        migrate(opened)
        yield opened
