"""Plays generated days through the model and the matcher, and scores each against what was planted.

    python -m benchmarks.matching [--days N] [--articles-per-slot N] [--translation]

Generated news shows whether scores and stories hold up as the window fills, and nothing about their
quality on real news.
"""

import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from statistics import fmean

import click

from benchmarks.harness import print_table
from newsvec.evaluation.metrics import b_cubed
from newsvec.models.features.terms import Features
from newsvec.models.match import Match
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.generated import Generated, World
from newsvec.streams.slot import SLOT_LENGTH

START = datetime(2026, 3, 2, tzinfo=UTC)
SLOTS_A_DAY = 96
SHARES = ("Mean score", "Precision", "Recall of articles", "Recall across languages")


class Judge:
    """Knows each article's planted story and language, and gathers the figures in `SHARES`."""

    def __init__(self) -> None:
        self.outcomes: dict[str, list[float]] = defaultdict(list)
        self._planted: dict[str, tuple[str, str]] = {}
        self._languages: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, batch: list[Generated], matches: list[list[Match]]) -> None:
        for each in batch:
            self._planted[each.article.id] = each.story, each.article.language
            self._languages[each.story][each.article.language] += not each.reprint
        for each, found in zip(batch, matches, strict=True):
            if not each.reprint:
                self._judge(each, [match for match in found if match.kind == "same-event"])

    def _judge(self, each: Generated, found: list[Match]) -> None:
        planted, own = [self._planted[match.id] for match in found], each.article.language
        matched = {language for story, language in planted if story == each.story}
        reports = self._languages[each.story]
        self.outcomes["Mean score"] += [match.score for match in found]
        self.outcomes["Precision"] += [story == each.story for story, _ in planted]
        if reports.total() > 1:
            self.outcomes["Recall of articles"].append(bool(matched))
        if reports.total() > reports[own]:
            self.outcomes["Recall across languages"].append(bool(matched - {own}))


@click.command(help=__doc__)
@click.option("--days", default=3, show_default=True)
@click.option("--articles-per-slot", default=1150, show_default=True)
@click.option("--translation", is_flag=True, help="Play the translated feed as well.")
def main(days: int, articles_per_slot: int, translation: bool) -> None:
    """Print a row for each day."""
    settings, world, judge = PipelineSettings(), World(0, articles_per_slot), Judge()
    trainer = Trainer.untrained("generated", settings.period)
    matcher = WindowMatcher(settings.window_hours, settings.threshold, settings.max_matches)
    rows: list[tuple[str, ...]] = []
    for day in range(days):
        true, found, cpu_seconds, articles = [], [], 0.0, 0
        for slot in range(day * SLOTS_A_DAY, (day + 1) * SLOTS_A_DAY):
            now = START + slot * SLOT_LENGTH
            batch = world.slot(now) + (world.slot(now, translated=True) if translation else [])
            features = Features([each.article for each in batch])
            trainer.learn(features, now, slot + 1)
            embedding = trainer.model.embed(features)
            began = time.thread_time()
            outcome = matcher.add(features, embedding, now)
            cpu_seconds, articles = cpu_seconds + time.thread_time() - began, articles + len(batch)
            judge.add(batch, outcome.matches.published)
            for each, story in zip(batch, outcome.segment.rows.stories.tolist(), strict=True):
                if not each.reprint:
                    true.append(each.story)
                    found.append(story)
        stories = b_cubed(matcher.stories.current_ids(found), true, [day] * len(true))
        outcomes = [judge.outcomes.pop(name, None) for name in SHARES]
        row = (
            str(day + 1),
            f"{len(matcher.window):,}",
            *(f"{fmean(values):.3f}" if values else "-" for values in outcomes),
            f"{stories.precision:.3f} / {stories.recall:.3f}",
            f"{cpu_seconds / articles * 1e6:.0f} µs",
        )
        rows.append(row)
    header = ("Day", "Window", *SHARES, "B³ precision / recall", "Matcher's CPU an article")
    print_table(header, rows)


if __name__ == "__main__":
    main()
