"""Each stage as a cluster runs it: what it takes from Kafka, and what it sends on."""
