"""Generated news in GDELT's formats, for the demo, the tests and the benchmarks."""

from newsvec.streams.inputs.generated.feed import serve, write_feed, write_slot
from newsvec.streams.inputs.generated.world import Generated, World

__all__ = ["Generated", "World", "serve", "write_feed", "write_slot"]
