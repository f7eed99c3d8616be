"""The HTTP API, the feeds and the dashboard."""
