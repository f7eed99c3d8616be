"""newsvec in memory, on a caller's own articles: no data folder, server or thread."""
