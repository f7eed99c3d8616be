"""Scores the stories and sagas of real labelled days as an editor would, for docs/quality.md.

    python -m benchmarks.stories DATA_FOLDER

benchmarks/sets.py says what the folder holds.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import click
import pandas as pd
from msgspec.structs import replace

from benchmarks.harness import print_table
from benchmarks.sets import read_set
from newsvec.evaluation.metrics import b_cubed
from newsvec.models.article import Article
from newsvec.models.features.terms import Features
from newsvec.models.match import Story
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.trainer import Trainer
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Slot

SETS = ("rss-2023-06-22", "rss-2023-11-22", "uci-2014-may")
_LARGEST_EVENTS = 20
_EVENTS_ALONE = 8
_ARTICLES_ALONE = 70


def stories_of(slots: Iterable[Slot]) -> dict[str, Story]:
    """Replay slots into an empty model, and return each article's last story, by its id."""
    settings = PipelineSettings()
    trainer = Trainer.untrained("", settings.period)
    matcher = WindowMatcher(settings.window_hours, settings.threshold, settings.max_matches)
    stories, joined = dict[str, Story](), dict[str, str]()
    for number, slot in enumerate((slot for slot in slots if slot.articles), 1):
        features = Features(slot.articles)
        trainer.learn(features, slot.time, number)
        outcome = matcher.add(features, trainer.model.embed(features), slot.time)
        stories |= {story.id: story for story in outcome.stories}
        for article, story in zip(slot.articles, outcome.segment.rows.stories, strict=True):
            joined[article.id] = f"{story:016x}"

    def after_merges(story: Story) -> Story:
        return after_merges(stories[story.merged_into]) if story.merged_into else story

    return {id: after_merges(stories[story]) for id, story in joined.items()}


def figures_of(folder: Path, name: str) -> dict[str, float]:
    """Return one set's figures. As in B³, only labelled originals count, each within its day."""
    slots, labels = read_set(folder, name)
    story = stories_of(slots)
    articles = {a.id: a for slot in slots for a in slot.articles if a.id in labels}.values()
    originals = [each for each in articles if not labels[each.id].reprint]
    events: dict[object, list[Article]] = defaultdict(list)
    for each in originals:
        events[labels[each.id].story, each.time.date()].append(each)
    largest = sorted(events.values(), key=len, reverse=True)[:_LARGEST_EVENTS]

    def place(article: Article) -> tuple[str, object]:
        return story[article.id].id, article.time.date()

    sizes = Counter(map(place, originals))
    mains = [Counter(map(place, event)).most_common(1)[0] for event in largest]
    figures = {
        "Of the largest events, the share in the main story": fmean(
            count / len(event) for event, (_, count) in zip(largest, mains, strict=True)
        ),
        "That story's purity": fmean(count / sizes[main] for main, count in mains),
        "B³ of a new stream of one event": fmean(
            _alone(slots, event[:_ARTICLES_ALONE]) for event in largest[:_EVENTS_ALONE]
        ),
    }
    if crossed := [
        place(each) in english
        for event in events.values()
        if (english := {place(each) for each in event if each.language == "eng"})
        for each in event
        if each.language == "pol"
    ]:
        figures["Polish reports in an English story of their event"] = fmean(crossed)
    table = pd.read_csv(folder / f"stories/{name}.labels.tsv", sep="\t")
    if "saga" in table:
        sagas = table.dropna(subset="saga").set_index("url").saga
        chosen = [each for each in originals if each.url in sagas]
        found = [story[each.id].saga or story[each.id].id for each in chosen]
        true = [sagas[each.url] for each in chosen]
        figures["The sagas' B³"] = b_cubed(found, true, [0] * len(chosen)).f1
    return figures


def _alone(slots: list[Slot], event: list[Article]) -> float:
    """Return the B³ of a stream that has nothing but one event."""
    ids = {each.id for each in event}
    story = stories_of(replace(s, articles=[a for a in s.articles if a.id in ids]) for s in slots)
    return b_cubed([story[id].id for id in ids], [0] * len(ids), [0] * len(ids)).f1


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Print the table."""
    table = pd.DataFrame({name: figures_of(folder, name) for name in SETS})
    cells = table.map("{:.2f}".format, na_action="ignore").fillna("")
    print_table(("", *SETS), list(cells.itertuples()))


if __name__ == "__main__":
    main()
