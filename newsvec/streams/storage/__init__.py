"""A deployment: its topics and its state, in a data folder or in Kafka and Redis."""
