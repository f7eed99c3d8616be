"""Records, as lines for a person to read."""

from typing import TYPE_CHECKING

from newsvec.cli.terminal import counted

if TYPE_CHECKING:
    from newsvec.streams.records import Record


def in_words(record: "Record") -> list[str]:
    """Return the lines that show a record to a person."""
    from newsvec.streams import records

    match record:
        case records.MatchesRecord():
            lines = [f"{record.time:%d %b %H:%M}  {record.title or record.url}  ({record.source})"]
            for other in record.matches[:3]:
                shared = ", ".join((other.evidence.names + other.evidence.words)[:4])
                lines.append(f"    {other.score:.2f} {other.kind:10} {other.url}  [{shared}]")
            return lines
        case records.StoryRecord():
            change = (
                f"merged into {record.merged_into}"
                if record.merged_into
                else f"{counted(record.sources, 'source')}, {counted(record.reprints, 'reprint')}"
            )
            return [f"{record.last_seen:%d %b %H:%M}  {record.headline}  ({change})"]
        case records.BurstRecord():
            terms = "; ".join((record.names + record.themes)[:4])
            return [f"{record.last_seen:%d %b %H:%M}  {terms}  ({record.sources:,} sources)"]
        case records.ArticleRecord():
            return [f"{record.time:%d %b %H:%M}  {record.title or record.url}  ({record.source})"]
        case records.VectorRecord():
            return [f"{record.time:%d %b %H:%M}  {record.url}  (model {record.model})"]
        case records.EventRecord():
            what = " ".join(filter(None, (*record.actors, record.action, record.place)))
            late = counted(len(record.mentions), "late mention")
            return [f"{record.time:%d %b %H:%M}  event {record.id}: {what or late}"]
        case records.SlotRecord():
            articles = counted(record.counts["articles"], "article")
            return [f"{record.slot:%d %b %H:%M}  {record.feed} slot {record.status}, {articles}"]
        case records.RejectRecord():
            return [f"{record.file}, line {record.line}: {record.reason}"]
