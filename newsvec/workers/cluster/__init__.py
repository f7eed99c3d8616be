"""The runtime for a cluster: one Faust worker for each role, topics in Kafka, state in Redis.

    feed, replay ─▶ inbox ─ ingest ─▶ batches ─ learner ─▶ chunks ─ embedder ─▶ embedded ─ matcher

All input is first written to `inbox`, with its time of arrival. From there on, what a role does
depends only on the messages that it has read. So work that is done again, after a crash, by a
deposed copy or because Redis lost its last writes, gives the same batch numbers, the same models
and the same records, and a repeat is recognised by its number.

The order of commits, for every role and message (see `task.py`):

1. Compute.
2. Check that Redis still holds the checkpoint that this copy last saw.
3. Publish the records, then the work for the next role, waiting for Kafka to acknowledge each.
4. In one Redis transaction, and only if the checkpoint is still that one, commit the changes to
   the state and the next checkpoint.

If any step fails, the copy forgets all that it holds and starts again from the stored checkpoint.
Faust never commits an offset.
"""
