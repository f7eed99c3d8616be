"""Measures bursts on a real stream whose last labelled day is judged, for docs/insights.md.

python -m benchmarks.bursts ARTICLES LABELS
"""

from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

import click

from benchmarks.harness import print_table
from newsvec.models.features.publisher import publisher_of
from newsvec.models.match import Merges
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.labels import read_labels
from newsvec.streams.inputs.files.source import read_slots
from newsvec.streams.inputs.source import SlotSource
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.local.pipeline import Pipeline, Step

HOUR = timedelta(hours=1)


@click.command()
@click.argument("articles", type=click.Path(exists=True, path_type=Path))
@click.argument("labels", type=click.Path(exists=True, path_type=Path))
def main(articles: Path, labels: Path) -> None:
    """Say when each of the ten labelled events with most sources was part of a burst.

    An event's stories are those with two of its articles. A burst counts from three hours before
    its first article of the day.
    """
    labelled, merges = read_labels(labels), Merges[str]()
    sources, stories, bursts = defaultdict(dict), defaultdict(Counter), []
    for step in Pipeline(EmptyStore(), PipelineSettings()).run(
        [SlotSource(read_slots([articles]))]
    ):
        if isinstance(step, Step):
            bursts += step.records["bursts"]
            for story in step.records["stories"]:
                merges.note(story.id, story.merged_into, story.revision)
            for match in step.records["matches"]:
                if (label := labelled.get(match.id)) and not label.reprint:
                    sources[label.story].setdefault(publisher_of(match), step.batch.time)
                    stories[label.story][match.story] += 1
    rows = []
    for event in sorted(sources, key=lambda event: -len(sources[event]))[:10]:
        first, _, third, *_ = sorted(sources[event].values())
        own = {merges.current(story) for story, count in stories[event].items() if count > 1}
        times = [b.last_seen for b in bursts if own & set(map(merges.current, b.stories))]
        delays = [(time - third) / HOUR for time in times if time >= first - 3 * HOUR]
        row = event, len(sources[event]), min(delays, default="-"), bool(times)
        rows.append(tuple(map(str, row)))
    print_table(("Event", "Sources", "Hours after its third source", "Ever a burst"), rows)
    days = Counter({b.id: f"{b.first_seen:%m-%d}" for b in bursts}.values())
    click.echo(f"Bursts by day: {dict(days)}")


if __name__ == "__main__":
    main()
