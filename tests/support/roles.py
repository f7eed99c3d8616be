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
    """Send slots, start each role from its checkpoint, and go round until none can do more."""
    send(cluster, slots)
    tasks, before, names = {}, None, list(names)
    while before != (before := everything_in(cluster.store, "checkpoints/")):
        for name in names:
            with suppress(WaitingError):
                task = tasks.pop(name, None)
                try:
                    (task := task or begin(cluster, name, **options)).catch_up()
                except SupersededError:  # a migration fences the other roles
                    (task := begin(cluster, name, **options)).catch_up()
                tasks[name] = task


def send(cluster, slots, *, live=False):
    for each in slots:
        send_to_inbox(cluster.topics, replace(each, live=live))


def follow(cluster, slots, *, live=True):
    send(cluster, slots, live=live)
    work(cluster)


def everything_in(store, prefix=""):
    return {key: store.get(key) for key in store.keys(prefix)}


def set_back(store, to):
    store.commit(dict.fromkeys(store.keys("")) | to)


def crash_before_write(cluster, patch, number):
    """Fail instead of making the given write, to Kafka or to Redis, counted from 0."""
    writes = iter(range(1000))

    def write(real, *arguments):
        if next(writes) == number:
            raise CrashError
        return real(*arguments)

    patch.setattr(cluster.topics, "send", partial(write, cluster.topics.send))
    patch.setattr(cluster.store, "commit_if", partial(write, cluster.store.commit_if))
