"""`newsvec read`."""

import sys
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, option
from newsvec.cli.terminal import counted, print_json, printable

if TYPE_CHECKING:
    from newsvec.streams.records import Record
    from newsvec.streams.storage.connection import Connection

TOPIC_NAMES = (
    "articles",
    "events",
    "vectors",
    "matches",
    "stories",
    "bursts",
    "alerts",
    "slots",
    "rejects",
    "removals",
)


@click.command()
@click.argument("topic", type=click.Choice(TOPIC_NAMES, case_sensitive=False))
@option("--follow", "-f", is_flag=True, help="Wait for more, in plain words at a terminal.")
@option("--json", "as_json", is_flag=True, help="Print JSON Lines even then.")
@connected
def read(topic: str, follow: bool, as_json: bool, connection: "Connection") -> None:
    """Print a topic from its start, one JSON record a line."""
    import msgspec

    from newsvec.streams.records import TOPICS
    from newsvec.streams.subscriber import Seen, reporting_loss

    decode = msgspec.json.Decoder(TOPICS[topic]).decode
    as_words, seen = follow and not as_json and sys.stdout.isatty(), Seen()
    with reporting_loss(connection.topics, [topic] if connection.is_cluster else [], follow=follow):
        for values, _, _ in connection.topics.read(topic, follow=follow):
            if connection.is_cluster:  # Kafka delivers at least once
                values = [value for value in values if seen.is_new(decode(value))]
            if as_words:
                for value in values:
                    print(*map(printable, in_words(decode(value))), sep="\n", flush=True)
            else:
                print_json(*values)


def in_words(record: "Record") -> list[str]:
    """Return the lines that show a record to a person."""
    from newsvec.streams import records

    match record:
        case records.MatchesRecord():
            lines = [f"{record.time:%d %b %H:%M}  {record.title or record.url}  ({record.source})"]
            for other in record.matches[:3]:
                shared = ", ".join((other.evidence.names + other.evidence.words)[:4])
                lines.append(f"    {other.score:.2f} {other.kind:10} {other.url}  [{shared}]")
            return lines
        case records.StoryRecord():
            change = (
                f"merged into {record.merged_into}"
                if record.merged_into
                else f"{counted(record.sources, 'source')}, {counted(record.reprints, 'reprint')}"
            )
            return [f"{record.last_seen:%d %b %H:%M}  {record.headline}  ({change})"]
        case records.BurstRecord():
            return [
                f"{record.last_seen:%d %b %H:%M}  {record.headline}  ({record.sources:,} sources)"
            ]
        case records.AlertRecord():
            what = f"{record.reason}, {counted(record.sources, 'source')}"
            return [f"{record.time:%d %b %H:%M}  {record.watch}: {record.headline}  ({what})"]
        case records.ArticleRecord():
            return [f"{record.time:%d %b %H:%M}  {record.title or record.url}  ({record.source})"]
        case records.VectorRecord():
            return [f"{record.time:%d %b %H:%M}  {record.url}  (model {record.model})"]
        case records.EventRecord():
            what = " ".join(filter(None, (*record.actors, record.action, record.place)))
            late = counted(len(record.mentions), "late mention")
            return [f"{record.time:%d %b %H:%M}  event {record.id}: {what or late}"]
        case records.SlotRecord():
            articles = counted(record.counts["articles"], "article")
            return [f"{record.slot:%d %b %H:%M}  {record.feed} slot {record.status}, {articles}"]
        case records.RemovalRecord():
            return [f"{record.published_at:%d %b %H:%M}  article {record.id} was forgotten"]
        case records.RejectRecord():
            return [f"{record.file}, line {record.line}: {record.reason}"]
