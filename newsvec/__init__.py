"""Streaming, event-aware news embeddings and shared-event matches."""

from typing import TYPE_CHECKING

__all__ = ["subscribe"]

if TYPE_CHECKING:
    from newsvec.streams.subscriber import subscribe
else:

    def __getattr__(name: str) -> object:
        """Import the client on first use, so that the command line does not wait for it."""
        if name != "subscribe":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from newsvec.streams.subscriber import subscribe

        return subscribe
