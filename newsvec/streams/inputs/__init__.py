"""Where slots come from: the feed, files, or the generator. `parsing` reads the rows of any."""
