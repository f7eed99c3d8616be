"""Headlines, without the site's name that pages attach to them."""

import re

_MARKS = r"-\u2013\u2014\u2022\u00b7\u00bb~|"
_SEPARATOR = re.compile(rf"( (?:[{_MARKS}]+|::) | ?[|\uff5c]+ ?|_(?=[^ -~]))")
_ANY_MARK = re.compile(rf"[{_MARKS}:\uff5c_]")
_LETTERS = re.compile(r"[^\W_]+")
_MAX_CHARACTERS = 400
_MAX_LABEL_WORDS = 6


def clean_headline(title: str, source: str) -> str:
    """Return `title` without the site's name or section at either end.

    Args:
        title: A page's title, such as "Dam bursts - The Daily Planet".
        source: The site, such as "dailyplanet.example".
    """
    title = " ".join(title[:_MAX_CHARACTERS].split())
    if not _ANY_MARK.search(title):  # most have none, and this is far quicker to see
        return title
    pieces = _SEPARATOR.split(title)
    host = source.lower().replace("-", "")
    while len(pieces) > 1:
        if _is_label(pieces[-1], pieces[-2], pieces[:-2], host):
            del pieces[-2:]
        elif _is_label(pieces[0], pieces[1], pieces[2:], host):
            del pieces[:2]
        else:
            break
    return "".join(pieces)


def _is_label(part: str, separator: str, rest: list[str], host: str) -> bool:
    """Whether `part` names the site or a section. Headlines use dashes too, but seldom bars."""
    words = _LETTERS.findall(part.lower())
    if not words:
        return True
    if len(words) > _MAX_LABEL_WORDS:
        return False
    if separator.strip()[0] in "|\uff5c_" and len(part) < max(map(len, rest)):
        return True
    letters = sum(map(len, words))
    in_host = sum(len(word) for word in words if len(word) > 2 and word in host)
    initials = "".join(word[0] for word in words if word != "the")
    return 2 * in_host >= letters or (len(initials) > 2 and initials in host)
