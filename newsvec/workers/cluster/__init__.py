"""The runtime for a cluster: one Faust worker for each role, topics in Kafka, state in Redis.

    feed, replay ─▶ inbox ─ ingest ─▶ chunks ─ embedder ─▶ embedded ─ matcher
                                               │     ▲ the model, in Redis
                                               ▼     │
                                             terms ─ learner

Shards, if there are any, read `embedded` too, and answer the matcher on `hits`.

A `Role` adapts a stage to Kafka. A `Task` runs a role on some partitions and commits its state,
and a `Worker` replaces the task after each rebalance or failure. docs/reliability.md gives the
order of commits, and why work that is done again gives the same records.
"""
