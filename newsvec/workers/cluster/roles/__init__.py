"""Each stage's adapter to Kafka: what it consumes, and what it sends to the next role."""
