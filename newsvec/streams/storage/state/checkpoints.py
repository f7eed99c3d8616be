"""The committed offsets of a cluster's roles, which are stored with their state."""

import secrets
from datetime import datetime

import msgspec
from msgspec.structs import replace

from newsvec.errors import LostRecordsError
from newsvec.streams.storage import state
from newsvec.streams.storage.store import Changes, Store, decode, load, pack
from newsvec.streams.storage.topics import Bookmark, Topics, diverged

INPUTS = {"ingest": "inbox", "embedder": "chunks", "learner": "terms", "matcher": "embedded"}
"""The topic that each role reads, in the order in which a batch first meets them."""

WORK_FORMAT = 3
"""The version of the messages on those topics."""


class Checkpoint(msgspec.Struct):
    """A role's committed position in one partition.

    Attributes:
        next: The offset of the first message that it has not consumed.
        unfinished: The offsets of earlier payloads that are buffered or incomplete, to read again.
        token: The fencing token. It is random, so that no two commits store equal checkpoints.
        at: When it was committed, by the wall clock.
        last: The `fingerprint` of the last message that it consumed.
        format: The `WORK_FORMAT` of the release that committed it. Those before 3 stored none.
    """

    next: int = 0
    unfinished: list[int] = []
    token: str = ""
    at: datetime | None = None
    last: int | None = None
    format: int = 2

    @property
    def first_needed(self) -> int:
        """The offset from which the role reads when it resumes."""
        return min([self.next, *self.unfinished])


def checkpoint_key(role: str, partition: int) -> str:
    """Return where a role's checkpoint for one partition is stored."""
    return f"checkpoints/{role}/{partition}"


def read_checkpoint(store: Store, role: str, partition: int = 0) -> Checkpoint:
    """Return how far a role's work is committed."""
    return decode_checkpoint(role, partition, store.get(checkpoint_key(role, partition)))


def decode_checkpoint(role: str, partition: int, stored: bytes | None) -> Checkpoint:
    """Decode what is stored, if anything is. A learner before format 3 read another topic."""
    checkpoint = stored and decode(checkpoint_key(role, partition), stored, Checkpoint)
    if not checkpoint or (role == "learner" and checkpoint.format < WORK_FORMAT):
        return Checkpoint()
    return checkpoint


def checkpoint_changes(role: str, checkpoints: dict[int, Checkpoint]) -> Changes:
    """Return changes that store checkpoints with new tokens, which fences the role's tasks."""
    return {
        checkpoint_key(role, partition): pack(replace(checkpoint, token=secrets.token_hex(8)))
        for partition, checkpoint in checkpoints.items()
    }


def verify_checkpoints(topics: Topics, role: str, checkpoints: dict[int, Checkpoint]) -> None:
    """Raise `LostRecordsError` if a role's topic is not the one that its checkpoints refer to."""
    bookmark = Bookmark(
        {at: each.next for at, each in checkpoints.items()},
        {at: (each.next - 1, each.last) for at, each in checkpoints.items() if each.last},
    )
    if diverged(topics, INPUTS[role], bookmark):
        raise LostRecordsError(
            f"Kafka has lost messages of '{INPUTS[role]}' that the {role} has read, so the state "
            "in Redis no longer fits it. Restore Kafka, or start a new space with another --prefix."
        )


def learned(store: Store) -> int:
    """Return the number of the last batch that the learner has committed."""
    learning = load(store, state.LEARNING, state.Learning)
    return learning.version if learning else 0


def matched(store: Store) -> int:
    """Return the number of the last batch that the matcher has committed."""
    return state.read_progress(store).batch
