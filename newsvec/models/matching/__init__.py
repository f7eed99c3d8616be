"""From vectors to matches and stories."""
