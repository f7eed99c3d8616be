"""From bytes to articles: `unpack` gives text, `formats` gives rows, and the rest read a row."""
