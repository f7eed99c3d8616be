"""Watchlists: reading them, finding the stories that they ask for, and telling their owners."""
