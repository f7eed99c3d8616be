"""Where slots come from: GDELT, RSS, files or the generator. `parsing` reads the rows of any."""
