"""Every setting, declared once.

The command-line options, the `NEWSVEC_*` variables and docs/commands.md are made from these
classes.
"""

from dataclasses import Field, dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

T = TypeVar("T")


def setting(default: T, help: str, *, secret: bool = False, **bounds: float) -> T:
    """Declare a setting. `bounds` are `min` and `max`; a secret is left out of `repr`."""
    metadata: dict[str, Any] = {"help": help, "bounds": bounds}
    return field(default=default, repr=not secret, metadata=metadata)


def declared(group: Any) -> list[Field[Any]]:
    """Return the fields of a settings class that are settings."""
    return [each for each in fields(group) if each.metadata]


@dataclass(frozen=True, kw_only=True)
class FolderSettings:
    """Where one machine keeps its topics and state."""

    data: Path = setting(Path("newsvec-data"), "The data folder.")


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    """Where a cluster keeps its topics and state."""

    kafka: str | None = setting(None, "Kafka's bootstrap servers, as HOST:PORT[,HOST:PORT].")
    redis: str | None = setting(None, "Redis, as redis[s]://[:PASSWORD@]HOST:PORT.", secret=True)
    prefix: str = setting("newsvec", "Names the deployment's topics, groups and Redis keys.")
    kafka_tls: bool = setting(False, "Reach Kafka over TLS. Either of the next two implies it.")
    kafka_ca: Path | None = setting(None, "A PEM file of CAs to trust, in place of the system's.")
    kafka_cert: Path | None = setting(None, "A PEM file with a client certificate and its key.")
    kafka_username: str | None = setting(None, "Log in to Kafka with SASL, as this user.")
    kafka_password: str | None = setting(None, "That user's password.", secret=True)
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = setting(
        "PLAIN", "The SASL mechanism."
    )


@dataclass(frozen=True, kw_only=True)
class ShardSettings:
    """How a cluster's window is split among shards."""

    sharded: bool = setting(False, "Have the matcher leave the window's search to shard workers.")
    max_lanes: int | None = setting(
        None, "A shard that is dealt more lanes than this waits for other shards.", min=1
    )


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    """Which sources to follow, and from when."""

    feed: tuple[str, ...] = setting(
        (
            "https://data.gdeltproject.org/gdeltv2/",
            "https://storage.googleapis.com/data.gdeltproject.org/gdeltv2/",
        ),
        "The folder that holds lastupdate.txt. Repeat it, or use commas, to name fallbacks.",
    )
    since: datetime | None = setting(
        None,
        "Backfill from this time (UTC), or from 12h or 7d ago. A new deployment reads GDELT "
        "from 3h back.",
    )
    translation: bool = setting(False, "Follow the translated feed as well.")
    poll_seconds: float = setting(30.0, "How often to look for a new slot.", min=0.01)
    rss: tuple[str, ...] = setting(
        (),
        "Also follow the RSS or Atom feed at this URL, or those in this OPML file. Repeatable.",
        secret=True,
    )
    rss_seconds: float | None = setting(
        None,
        "How often to read each RSS feed, up to 1800. By default, ten times --poll-seconds.",
        min=0.01,
        max=1800,
    )
    no_gdelt: bool = setting(False, "Take only what is posted, and the feeds of --rss.")
    until_idle: bool = setting(False, "Exit once all that can be had now is published.")


@dataclass(frozen=True, kw_only=True)
class PipelineSettings:
    """How articles are learned from, matched and kept.

    A value that is given is stored with the data folder or the cluster, and holds until another is.
    """

    period: Literal["day", "week", "month"] = setting(
        "day", "The span of one set of GloVe counts. It shapes the vectors, so it cannot change."
    )
    window_hours: float = setting(72.0, "How far back articles are matched.", min=0.25)
    threshold: float = setting(0.5, "The lowest score that is published as a match.", min=0, max=1)
    max_matches: int = setting(25, "The most matches published for one article.", min=1, max=64)
    retention_days: float = setting(
        14.0,
        "Remove a record once so many days of newer news have come. "
        "Replayed records are kept until this is given.",
        min=0,
    )
    history_days: float = setting(
        90.0,
        "Then keep the headlines and links of stories of two or more articles for so many more.",
        min=0,
    )
    explicit: frozenset[str] = frozenset()  # the settings that were named, even if as the default

    def given(self) -> dict[str, Any]:
        """Return the values that were chosen, rather than left at their defaults."""
        return {
            each.name: getattr(self, each.name)
            for each in declared(self)
            if each.name in self.explicit or getattr(self, each.name) != each.default
        }


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    """Where the dashboard, the API and the metrics are served."""

    host: str = setting("127.0.0.1", "The address to listen on.")
    port: int = setting(8000, "The port to listen on; 0 picks a free one.", min=0, max=65535)
    token: str | None = setting(
        None, "A secret that the dashboard and the API then ask for.", secret=True
    )
    public: bool = setting(False, "Let other machines read the dashboard without a token.")
