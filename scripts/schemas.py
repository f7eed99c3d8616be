"""Makes each topic's JSON Schema from its record type.

`python -m scripts.schemas schemas` rewrites the published files.
"""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from newsvec.streams.records import TOPICS


def schema_of(topic: str) -> dict[str, Any]:
    """Return the schema of a topic's records. It allows fields that a later release adds."""
    schema = msgspec.json.schema(TOPICS[topic])
    for definition in schema["$defs"].values():
        definition["required"] = list(definition["properties"])  # defaults are written too
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": topic, **schema}


if __name__ == "__main__":
    for name in TOPICS:
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(schema_of(name), indent=2) + "\n")
