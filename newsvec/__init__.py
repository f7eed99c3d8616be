"""Streaming, event-aware news embeddings and shared-event matches.

`embed`, `cluster` and `Stream` work in memory, on your own articles; `Embedder` and `Clusterer` do
so for scikit-learn. `subscribe` follows a deployment's topic, and `load` opens its current model.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Clusterer", "Embedder", "Stream", "cluster", "embed", "load", "subscribe"]

if TYPE_CHECKING:
    from newsvec.library.estimators import Clusterer, Embedder
    from newsvec.library.functions import cluster, embed
    from newsvec.library.stream import Stream
    from newsvec.query.news import load
    from newsvec.streams.subscriber import subscribe
else:
    _HOMES = {
        "Clusterer": ("library.estimators", "Clusterer"),
        "Embedder": ("library.estimators", "Embedder"),
        "Stream": ("library.stream", "Stream"),
        "cluster": ("library.functions", "cluster"),
        "embed": ("library.functions", "embed"),
        "load": ("query.news", "load"),
        "subscribe": ("streams.subscriber", "subscribe"),
    }

    def __getattr__(name: str) -> object:
        """Import on first use, so that neither the command line nor a subscriber waits."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _HOMES[name]
        return getattr(import_module(f"newsvec.{module}"), attribute)

    def __dir__() -> list[str]:
        """Let a notebook complete the names before they are imported."""
        return sorted({*globals(), *__all__})
