"""Drives a cluster's roles by hand, in this process."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from newsvec.settings import PipelineSettings
from newsvec.streams.storage.state.checkpoints import INPUTS
from newsvec.streams.storage.state.model import needs_migration
from newsvec.workers.cluster.roles import learner
from newsvec.workers.cluster.roles.embedder import EmbedderRole
from newsvec.workers.cluster.roles.ingest import IngestRole, send_to_inbox
from newsvec.workers.cluster.roles.matcher import MatcherRole
from newsvec.workers.cluster.task import SupersededError, Task
from tests.support.news import generated_slots

SLOTS = generated_slots(3, size=50)


class WaitingError(Exception):
    """The role waits for another."""


class CrashError(Exception):
    pass


def begin(cluster, name, partitions=None, **options):
    """Start a role's task. It raises `WaitingError` where a worker would wait for another role."""

    def pause():
        if not (name == "learner" and needs_migration(cluster.store)):  # that pauses to beat
            raise WaitingError

    settings = PipelineSettings(**options)
    roles = {"ingest": IngestRole, "learner": learner.LearnerRole, "matcher": MatcherRole}
    build = partial(roles[name], settings=settings) if name in roles else EmbedderRole
    while True:
        with suppress(SupersededError):  # each step of a migration ends the learner's task
            return Task(cluster, name, partitions or cluster.topics.end(INPUTS[name]), build, pause)


def work(cluster, names=INPUTS, slots=(), **options):
    """Send slots, start each role from its checkpoint, and let it do all that it can."""
    send(cluster, slots)
    for name in names:
        with suppress(WaitingError):
            begin(cluster, name, **options).catch_up()


def send(cluster, slots, *, live=False):
    for each in slots:
        send_to_inbox(cluster.topics, replace(each, live=live))


def follow(cluster, slots, *, live=True):
    send(cluster, slots, live=live)
    work(cluster)


def everything_in(store):
    return {key: store.get(key) for key in store.keys("")}


def set_back(store, to):
    store.commit(dict.fromkeys(store.keys("")) | to)
