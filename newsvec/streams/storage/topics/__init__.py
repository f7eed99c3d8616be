"""Where records are published: a log in SQLite, or Kafka."""
