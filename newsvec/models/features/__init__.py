"""What the model reads in an article: its words, names and themes, and who published it."""
