#!/usr/bin/env bash
# Run a cluster's roles on this machine until Ctrl-C, and keep asking what holds it up.
# Each role logs to ROLE.log. Leave one out, or stop it, and see the answer change.
#
#   export NEWSVEC_KAFKA=localhost:9092 NEWSVEC_REDIS=redis://localhost:6379
#   examples/run_cluster.sh [ROLE...]
#
# For shards, export NEWSVEC_SHARDED=true, and name `shard` among the roles once for each.
set -u
: "${NEWSVEC_KAFKA:?}" "${NEWSVEC_REDIS:?}"
(($#)) || set -- ingest learner embedder matcher dashboard
trap 'kill $(jobs -p); wait; exit' INT TERM

for role in "$@"; do
    newsvec worker "$role" 2>>"$role.log" &
done

while :; do
    sleep 5 &
    wait $!
    newsvec status
    echo
done
