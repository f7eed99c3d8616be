"""Where stages keep their state: SQLite or Redis."""
