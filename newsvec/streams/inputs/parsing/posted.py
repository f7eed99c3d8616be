"""Articles that are sent to a running newsvec, in a request's body or as Kafka's messages."""

import json
from collections.abc import Iterable
from datetime import datetime

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.articles import article_from_json, parse_object
from newsvec.streams.inputs.parsing.unpack import Line
from newsvec.streams.limits import MAX_JSON_DEPTH, MAX_REJECT_CHARS
from newsvec.streams.slot import Reject


def rows_of(body: bytes) -> list[Line]:
    """Split a JSON array, one object or JSON Lines into the JSON of each article.

    Rows are numbered from 1, by their place in the array or by their line.

    Raises:
        InputError: The body is none of those, or is not UTF-8.
    """
    try:
        text = body.decode("utf-8-sig")
        if "{" not in text and not text.lstrip().startswith("["):
            raise InputError("The body is neither a JSON array of articles nor JSON Lines.")
        whole = json.loads(text, strict=False)
        return list(enumerate(map(json.dumps, whole if isinstance(whole, list) else [whole]), 1))
    except UnicodeDecodeError as error:
        raise InputError(f"The body is not UTF-8, at byte {error.start}.") from None
    except RecursionError:
        raise InputError(f"The body is nested more than {MAX_JSON_DEPTH} deep.") from None
    except ValueError as error:
        if text.lstrip().startswith("["):
            raise InputError(f"The body is not a JSON array: {error}.") from None
    return [line for line in enumerate(text.split("\n"), 1) if line[1].strip()]


def read_posted(rows: Iterable[Line], file: str, now: datetime) -> list[Article | Reject]:
    """Return each row's article, or why it has none. One with no time takes `now`."""
    read: list[Article | Reject] = []
    for number, text in rows:
        try:
            read.append(article_from_json(parse_object(text), time=now.isoformat()))
        except ValueError as error:
            reason = str(error).encode(errors="replace").decode()  # it may quote a lone surrogate
            read.append(Reject(file=file, line=number, reason=reason, text=text[:MAX_REJECT_CHARS]))
    return read
