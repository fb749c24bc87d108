"""The command line: parse, call the archive, print."""
