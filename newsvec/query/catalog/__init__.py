"""The catalog: a SQLite index of the last few days' stories and articles, with full-text search.

It is derived from the topics, so it can be deleted at any time.
"""
