"""Finds the names and themes whose coverage rises together, as each slot is matched."""
