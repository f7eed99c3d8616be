"""The words of alerts and digests. A headline is a stranger's text, and must stay text."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from urllib.parse import quote

from msgspec.structs import replace

from newsvec.models.article import stable_id
from newsvec.models.features.urls import page_key
from newsvec.streams.records import AlertRecord
from newsvec.streams.storage.state import Forgotten
from newsvec.streams.storage.state.alerts import Interest, Message

MOST_IN_DIGEST = 20

# Apprise escapes HTML and Markdown for the services that it knows to read them. Many that it takes
# for plain text read mentions and markup all the same, as does whatever a webhook forwards to.
_LOOK_ALIKES = str.maketrans("@<>[]*`~|\\", "\uff20\u2039\u203a()\u2217'\u223c\u00a6\u29f5")
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_ENCODED = re.compile(r"=(?=\?)|&(?=#?\w+;)")  # a mail header's encoded word, or an entity
_JOINERS = "\u200c\u200d"  # part of the spelling in Persian and in Indic scripts


def as_text(text: str) -> str:
    """Return one line that no chat or mail program reads as a mention, markup or a header."""
    spaced = "".join(char if char.isprintable() or char in _JOINERS else " " for char in text)
    line = " ".join(spaced.split()).translate(_LOOK_ALIKES)
    return _ENCODED.sub(r"\g<0> ", _EMPHASIS.sub("\u02cd", line))


def alert_message(alert: AlertRecord) -> Message:
    """Return the message of an alert. It has the alert's id, by which a repeat can be known."""
    headline, kind = as_text(alert.headline), f"{alert.reason.title()} story"
    lines = [
        f"{kind}, {_sources(alert.sources)}: {headline}",
        *_link(alert.url),
        f"Alert {alert.id}, {alert.time:%d %b %H:%M} UTC",
    ]
    title = f"{as_text(alert.watch)}: {headline}"
    quotes = {stable_id(alert.headline): [headline], page_key(alert.url): _link(alert.url)}
    body, at = "\n".join(lines), alert.published_at
    return Message(alert.watch, title, body, at, quotes=quotes, revision=alert.revision)


def digest_message(
    watch: str, stories: Sequence[tuple[int, Interest]], day: date, now: datetime
) -> Message:
    """Return a watch's digest of some stories, each after its number of sources."""
    ranked = sorted(stories, key=lambda story: -story[0])
    parts, quotes = [], {}
    for sources, story in ranked[:MOST_IN_DIGEST]:
        quotes[page_key(story.url)] = lines = [as_text(story.headline), *_link(story.url)]
        parts.append(f"{_sources(sources)}: " + "\n".join(lines))
    if len(ranked) > MOST_IN_DIGEST:
        parts.append(f"And {len(ranked) - MOST_IN_DIGEST} more with fewer sources.")
    title = f"{as_text(watch)}: digest of {day.day} {day:%B}"
    return Message(watch, title, "\n\n".join(parts), now, quotes=quotes)


def without_forgotten(message: Message, forgotten: Forgotten) -> Message:
    """Return a message without the headlines and links of articles that were forgotten since."""
    gone = [
        re.escape(text)
        for key, texts in message.quotes.items()
        if key in forgotten.pages or message.revision < forgotten.headlines.get(key, 0)
        for text in texts
    ]
    if not gone:
        return message
    quoted = re.compile(f"(: |\n)({'|'.join(gone)})$", re.MULTILINE)  # each ends its line
    return replace(message, title=quoted.sub("", message.title), body=quoted.sub("", message.body))


def bundled(messages: Sequence[Message]) -> tuple[str, str]:
    """Return the title and the body under which some messages are sent as one."""
    if len(messages) == 1:
        return messages[0].title, messages[0].body
    parts = (f"For {as_text(each.watch)}\n{each.body}" for each in messages)
    return f"{len(messages)} messages from your watchlists", "\n\n".join(parts)


def _sources(count: int) -> str:
    return f"{count:,} source{'' if count == 1 else 's'}"


def _link(url: str) -> list[str]:
    is_web = url.lower().startswith(("http://", "https://"))
    return [quote(url, safe="%/:?#&=+,;", errors="replace")] if is_web else []
