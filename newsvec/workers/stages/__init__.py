"""The four stages. Each takes a batch and returns records, and knows no transport."""
