"""The HTTP API and the dashboard. They subscribe to a deployment, and never touch its stages."""
