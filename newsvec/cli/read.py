"""`newsvec read`."""

import sys
from typing import TYPE_CHECKING

import click

from newsvec.cli.options import connected, option
from newsvec.cli.records import in_words
from newsvec.cli.terminal import print_json, printable

if TYPE_CHECKING:
    from newsvec.streams.storage.connection import Connection

TOPIC_NAMES = ("articles", "events", "vectors", "matches", "stories", "bursts", "slots", "rejects")


@click.command()
@click.argument("topic", type=click.Choice(TOPIC_NAMES, case_sensitive=False))
@option("--follow", "-f", is_flag=True, help="Wait for more, in plain words at a terminal.")
@option("--json", "as_json", is_flag=True, help="Print JSON Lines even then.")
@connected
def read(topic: str, follow: bool, as_json: bool, connection: "Connection") -> None:
    """Print a topic from its start, one JSON record a line."""
    import msgspec

    from newsvec.streams.audit import reporting_loss
    from newsvec.streams.records import TOPICS
    from newsvec.streams.subscriber import Seen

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
