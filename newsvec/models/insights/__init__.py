"""What the news says as a whole: topics, the company that names keep, and a map."""
