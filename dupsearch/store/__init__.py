"""The SQL store: the truth about an archive."""
