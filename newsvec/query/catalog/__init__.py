"""The catalog: a SQLite index of the kept stories and articles, with full-text search.

It is derived from the topics and the archive, so it can be deleted at any time.
"""
