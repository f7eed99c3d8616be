"""Articles from files: GDELT's tables, exports of them, and users' JSON Lines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from newsvec.streams.files.articles import article_from_json
    from newsvec.streams.files.reader import read_slots

__all__ = ["article_from_json", "read_slots"]

_MODULES = {"article_from_json": "articles", "read_slots": "reader"}


def __getattr__(name: str) -> Any:
    # Loaded on first use: `newsvec --help` imports `times` from here, and must be instant.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
