"""The verbatim route: an article's own rare words, and its headline's meaning."""
