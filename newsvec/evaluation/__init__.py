"""Replays news through the real stages, and scores the records that they would publish."""
