"""The model and the matcher alone, with no stores or topics."""

from itertools import count

import numpy as np
from hypothesis import strategies as st
from msgspec.structs import replace

from newsvec.models.arrays import unit_rows
from newsvec.models.features.terms import Features
from newsvec.models.features.tokenizer import tokenize
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.rows import Rows
from newsvec.models.matching.shard import Shard
from newsvec.models.matching.stories import Member
from newsvec.models.pretrained import pretrained
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from tests.support.news import START, article

_AWKWARD = "U.S.,1'’s -|<>&#;%/_\u200d\u00ad\u0301İßﷺ大坝เขื่\U0001f30a\0"
_sites = count()


def texts(surrogates=True):
    """Any text, with more than their share of the characters that the tokenizer treats apart."""
    characters = st.characters(codec="utf-8") | st.sampled_from(_AWKWARD + "\ud800" * surrogates)
    return st.text(characters, max_size=60)


@st.composite
def odd_articles(draw, surrogates=True):
    text, items = texts(surrogates), st.lists(texts(surrogates), max_size=3).map(tuple)
    lists = ("persons", "organizations", "names", "locations", "themes")
    plain = article(draw(texts(surrogates=False)), **{name: draw(items) for name in lists})
    url = f"https://{draw(text)}/{draw(text)}"
    return replace(plain, title=draw(text), text=draw(text), source=draw(text), url=url)


def report(title, time=START, **fields):
    """An article from a site that has run no other."""
    return article(title, f"site{next(_sites)}.example", time, **fields)


def member(article, centrality, *, reprint=False):
    terms = Features([article]).terms
    return Member(article, terms.headlines[0], terms.publishers[0], reprint, centrality)


def words_of(text):
    """Return the words of one text, as they are written."""
    joined, words = tokenize([text], pretrained().lexicon)
    return [joined[start:end] for start, end in words.spans.tolist()]


def untrained():
    return Trainer.untrained("space", "day")


def learn(trainer, articles, time=None):
    trainer.learn(Features(articles), time or articles[0].time, trainer.model.version + 1)
    return trainer


def taught(slots, trainer=None):
    trainer = trainer or untrained()
    for slot in slots:
        learn(trainer, slot.articles, slot.time)
    return trainer


def embed(trainer, articles, part=None):
    """Return the articles' vectors, or one part of them, at unit length."""
    embedding = trainer.model.embed(Features(articles))
    return unit_rows(embedding.part(part) if part else embedding.vectors.astype(np.float32))


def rows_of(slots):
    """Return each slot as the window would keep it."""
    trainer, rows = untrained(), []
    for slot in slots:
        features = Features(slot.articles)
        rows.append(Rows.of(features, taught([slot], trainer).model.embed(features), slot.time))
    return rows


def shard_of(batches, *, indexed_every=None):
    """Return a shard with all of some `Rows`, and the last of them as a table."""
    shard = Shard(72)
    for added, rows in enumerate(batches, 1):
        batch = shard.add(shard.end, rows)
        if added == len(batches) or (indexed_every and added % indexed_every == 0):
            shard.index.update(shard.window.table)
    return shard, batch


def rows_in(heaps):
    """Return the set of rows in each query's heaps of candidates."""
    return [{ranked % 2**32 for ranked in each if ranked} for each in heaps.tolist()]


def empty_matcher():
    settings = PipelineSettings()
    return WindowMatcher(settings.window_hours, settings.threshold, settings.max_matches)


class Stream:
    """Takes batches from an empty state, with the default settings."""

    def __init__(self):
        self.trainer, self.matcher = untrained(), empty_matcher()
        self.matches = {}
        self._joined = {}

    def add(self, articles):
        features, time = Features(articles), articles[0].time
        self.trainer.learn(features, time, self.trainer.model.version + 1)
        outcome = self.matcher.add(features, self.trainer.model.embed(features), time)
        ids = [article.id for article in articles]
        self.matches |= zip(ids, outcome.matches.published, strict=True)
        self._joined |= zip(ids, outcome.segment.rows.stories.tolist(), strict=True)
        return outcome

    def stories(self, articles):
        """Return the articles' stories, after merges."""
        return self.matcher.stories.current_ids([self._joined[each.id] for each in articles])
