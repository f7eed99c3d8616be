"""Follow newsvec's vectors with nothing but a Kafka client and NumPy.

pip install kafka-python zstandard numpy
python examples/plain_consumer.py HOST:PORT [PREFIX]
"""

import base64
import json
import sys

import numpy as np
from kafka import KafkaConsumer

if len(sys.argv) < 2:
    sys.exit(__doc__)
servers, prefix = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "newsvec"
consumer = KafkaConsumer(
    f"{prefix}.vectors",
    bootstrap_servers=servers,
    group_id="plain-consumer",
    auto_offset_reset="earliest",
)

# Delivery is at least once. A real consumer would upsert by id, or bound this set.
seen = set()
for message in consumer:
    record = json.loads(message.value)
    if record["id"] not in seen:
        seen.add(record["id"])
        dtype = np.dtype(record["dtype"]).newbyteorder("<")
        vector = np.frombuffer(base64.b64decode(record["vector"]), dtype).astype(np.float32)
        length = np.linalg.norm(vector)
        print(record["id"], record["model"], len(vector), f"{length:.2f}", flush=True)
