"""Generated news in GDELT's formats, for the demo, the tests and the benchmarks."""
