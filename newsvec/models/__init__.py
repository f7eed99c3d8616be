"""The maths: arrays and plain records in, the same out, and no I/O."""
