"""Detects the stories whose number of sources grows improbably fast, as each slot is matched."""
