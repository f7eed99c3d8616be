"""Bytes by key, in SQLite or Redis."""
