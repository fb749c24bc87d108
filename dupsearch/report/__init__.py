"""The HTML reports: each is one file, with no script and nothing to fetch."""
