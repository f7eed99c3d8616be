"""Streaming, event-aware news embeddings and shared-event matches.

`subscribe` follows a topic. `load` opens the current model, to embed, match and search.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["load", "subscribe"]

if TYPE_CHECKING:
    from newsvec.query.news import load
    from newsvec.streams.subscriber import subscribe
else:
    _HOMES = {
        "load": ("query.news", "load"),
        "subscribe": ("streams.subscriber", "subscribe"),
    }

    def __getattr__(name: str) -> object:
        """Import on first use, so that neither the command line nor a subscriber waits."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _HOMES[name]
        return getattr(import_module(f"newsvec.{module}"), attribute)
