"""One reader for every command: files become tables, and tables become questions, pairs or marks."""
