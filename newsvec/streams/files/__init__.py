"""The files that users replay."""
