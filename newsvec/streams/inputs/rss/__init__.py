"""Follows RSS and Atom feeds that the operator names."""
