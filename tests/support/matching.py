"""The model and the matcher alone, with no stores or topics."""

from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.model import Features
from newsvec.models.training import Trainer
from newsvec.settings import PipelineSettings


class Stream:
    """Takes batches from an empty state, with the default settings."""

    def __init__(self):
        settings = PipelineSettings()
        self.trainer = Trainer.untrained("space", settings.period)
        self.matcher = WindowMatcher(
            settings.window_hours, settings.threshold, settings.max_matches
        )
        self.matches = {}
        self._joined = {}

    def add(self, articles):
        features, time = Features(articles), articles[0].time
        self.trainer.learn(features, time, self.trainer.model.version + 1)
        outcome = self.matcher.add(features, self.trainer.model.embed(features), time)
        ids = [article.id for article in articles]
        self.matches |= zip(ids, outcome.matches, strict=True)
        self._joined |= zip(ids, outcome.segment.rows.stories.tolist(), strict=True)
        return outcome

    def stories(self, articles):
        """Return the articles' stories, after merges."""
        return self.matcher.stories.current_ids([self._joined[each.id] for each in articles])
