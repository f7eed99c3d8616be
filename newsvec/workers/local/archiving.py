"""The writer's part in the archive, so that history is kept whether or not anyone is reading."""

import logging
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing

import structlog

from newsvec.errors import StorageError
from newsvec.query.catalog.catalog import Catalog
from newsvec.streams.storage.folder import Folder
from newsvec.streams.storage.state import stored_settings
from newsvec.streams.storage.topics import Receipt
from newsvec.workers.retention import KeptBatch

log = structlog.wrap_logger(logging.getLogger(__name__))


def archive_batches(
    folder: Folder, expired: Mapping[KeptBatch, Receipt], on_step: Callable[[], None]
) -> bool:
    """Archive the stories of batches that have expired, and say whether those may be removed."""
    home = folder.database.path.with_name("catalog")
    if not (stored_settings(folder.store).history_days or home.exists()):
        return True
    # All that format 1 published is registered under the number of its last batch.
    numbers = [
        range(batch.number + 1 - receipt.counts.get("slots", 0), batch.number + 1)
        for batch, receipt in expired.items()
    ]
    try:
        with closing(Catalog(home, folder.topics, folder.store)) as catalog:
            catalog.release(numbers, on_step)
    except (StorageError, sqlite3.Error) as error:
        log.warning("expired records are kept, since they cannot be archived", reason=str(error))
        return False
    return True
