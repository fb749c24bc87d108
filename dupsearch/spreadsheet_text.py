"""Keeps a CSV cell from running as a formula, with a leading apostrophe that the reader takes off again."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def is_own_output(header: list[str]) -> bool:
    """Only dupsearch's own files are unescaped. In any other, the apostrophe of "'=' or '=='?" is text."""
    return "canonical_id" in header or {"qid1", "made"} <= set(header)


def unescape_cell(text: str) -> str:
    return text[1:] if text[:1] == "'" and escape_cell(text[1:]) == text else text
