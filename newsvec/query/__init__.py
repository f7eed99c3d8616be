"""All that reads a deployment: subscribers, exports, search, and what the dashboard shows."""
