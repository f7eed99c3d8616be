"""Streaming, event-aware news embeddings and shared-event matches."""
