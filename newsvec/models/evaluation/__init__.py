"""Quality figures: of vectors, of stories and of published matches."""
