"""From bytes to articles: `unpack` gives text, `formats` rows, and `tables` what a row holds."""
