"""Takes questions into an archive."""
