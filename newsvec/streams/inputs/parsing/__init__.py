"""From bytes to articles: `unpack` gives lines, `formats` rows, and `tables` what a row holds."""
