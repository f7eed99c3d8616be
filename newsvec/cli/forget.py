"""`newsvec forget`."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected
from newsvec.cli.terminal import note, printable
from newsvec.cli.writing import local_runtime
from newsvec.settings import FolderSettings, PipelineSettings

if TYPE_CHECKING:
    from newsvec.streams.slot import Slot
    from newsvec.streams.storage.connection import Connection


@click.command()
@click.argument("urls", nargs=-1, required=True)
@connected
def forget(urls: tuple[str, ...], connection: "Connection") -> None:
    """Remove articles from all that newsvec serves and exports, and keep them from coming back.

    The variants of each URL go too, and subscribers are told on the topic `removals`. newsvec may
    be running or stopped. This cannot be undone.
    """
    from newsvec.streams.inputs.parsing.validation import article_id
    from newsvec.streams.storage.state import read_forgotten

    before = read_forgotten(connection.store)
    archived: set[str] = set()
    if connection.path:
        with _kept_in_step(connection, connection.path, urls) as archived:
            slot = _forget_in_folder(connection, connection.path, urls)
    else:
        slot = _forget_in_cluster(connection, urls)
    found = {each.page for each in slot.forgettings if each.article}
    given = {article_id(url.strip()): url for url in urls}
    for each in slot.forgettings:
        if each.article:
            note(printable(f"Forgot {each.article.url}"))
        elif given[each.id] in archived:
            note(printable(f"Forgot {given[each.id]}"))
        elif each.id in before.articles:
            note(printable(f"{given[each.id]} was already forgotten."))
        elif each.page not in found:
            note(printable(f"No article is kept at {given[each.id]}, and none will be taken in."))


@contextmanager
def _kept_in_step(
    connection: "Connection", data: Path, urls: tuple[str, ...]
) -> Iterator[set[str]]:
    """Yield the URLs that a folder's archive has, and afterwards apply the removals to it."""
    from newsvec.query.catalog import archive
    from newsvec.query.news import News

    if not (data / archive.FILE).exists():
        yield set()
        return
    with closing(News(connection)) as news:
        yield set(filter(news.is_archived, urls))
        news.catalog.catch_up()


def _planned(connection: "Connection", urls: tuple[str, ...]) -> "Slot":
    """Make the slot that carries the removals. It must not move the stream's time."""
    from newsvec.query.forgetting import plan_forgetting
    from newsvec.streams.slot import POSTED, Slot, slot_of
    from newsvec.streams.storage.state import read_progress

    time = read_progress(connection.store).last_slot or slot_of(datetime.now(UTC))
    forgettings = plan_forgetting(connection.topics, urls)
    return Slot(origin=POSTED, time=time, live=True, forgettings=forgettings)


def _forget_in_folder(connection: "Connection", data: Path, urls: tuple[str, ...]) -> "Slot":
    """Whatever waits in the inbox is published first, since it may be what is to go."""
    from newsvec.streams.inputs.source import SlotSource
    from newsvec.streams.storage.folder import is_generated
    from newsvec.streams.storage.folder.inbox import Inbox, is_drained

    if is_drained(data):
        with closing(Inbox(data)) as inbox:
            inbox.wait_for(inbox.last())
            slot = _planned(connection, urls)
            inbox.wait_for(inbox.put([slot]))
    else:
        folder, generated = FolderSettings(data=data), is_generated(data)
        with local_runtime(folder, PipelineSettings(), generated=generated) as runtime:
            runtime.run([])
            slot = _planned(connection, urls)
            runtime.run([SlotSource([slot])])
    shutil.rmtree(data / "insights", ignore_errors=True)
    return slot


def _forget_in_cluster(cluster: "Connection", urls: tuple[str, ...]) -> "Slot":
    from newsvec.streams.storage.cluster import Cluster
    from newsvec.workers.cluster.replay import replay_into
    from newsvec.workers.logs import configure_logs

    assert isinstance(cluster, Cluster)
    configure_logs()
    cluster.topics.end("articles")  # fails on a wrong --prefix, which must not make a deployment
    replay_into(cluster, PipelineSettings(), [])
    slot = _planned(cluster, urls)
    replay_into(cluster, PipelineSettings(), [slot])
    return slot
