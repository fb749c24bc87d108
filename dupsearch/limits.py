"""Input past these limits is refused. docs/files.md lists them."""

FIELD_CHARACTERS = 2_000_000
RECORD_CHARACTERS = 32_000_000
"""One line, or one JSON value with all that it holds."""
ID_CHARACTERS = 1000
NESTING = 100
EXPANSION = 200
"""How many times larger a file may get when it is unpacked, once it is past `FREE_BYTES`."""
FREE_BYTES = 32_000_000
SHEET_CELLS = 30_000_000
