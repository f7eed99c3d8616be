"""Loads the stages' compiled code when a process starts, so that its first batch need not wait."""

from newsvec.models.article import Article, stable_id
from newsvec.models.features.terms import Features
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import POSTED, Slot, slot_of
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.stages import utc_now
from newsvec.workers.stages.ingest import Ingest

_TITLES = ("Floods close the port of Lagos", "Port of Lagos is shut by floods")


def load_kernels(last_stage: str = "matcher") -> None:
    """Run two small batches, in memory, through the stages up to the one that is named."""
    store, settings = EmptyStore(), PipelineSettings()
    ingest = Ingest(store, settings)
    batches = [batch for title in _TITLES if (batch := ingest.admit(_slot(title)))]
    if last_stage in ("parser", "ingest"):
        return
    from newsvec.workers.stages.learner import Learner

    learner, embedded = Learner(store, settings), []
    for batch in batches:
        features = Features(batch.articles)
        learner.learn(batch, features)
        learner.changes()
        embedded.append((batch, features, learner.model.embed(features)))
    if last_stage not in ("shard", "matcher"):
        return
    from newsvec.models.matching.rows import Rows
    from newsvec.workers.stages.matcher import Matcher

    matcher = Matcher(store, settings)
    for batch, features, embedding in embedded:
        rows = Rows.of(features, embedding, batch.time)
        list(matcher.match(batch, features, rows, embedding.model)["matches"])  # made when read


def _slot(title: str) -> Slot:
    now = utc_now()
    articles = [
        Article(id=stable_id(each), url="", time=now, title=each, language="eng")
        for each in (title, f"{title} again")
    ]
    return Slot(origin=POSTED, time=slot_of(now), articles=articles)
