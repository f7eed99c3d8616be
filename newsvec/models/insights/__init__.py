"""What the news says as a whole: bursts, topics, the company that names keep, and a map."""
