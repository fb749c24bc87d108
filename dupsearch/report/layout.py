"""What the reports share: the page around them, tiles, and users' text."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

_CHARACTERS = 300


def style() -> str:
    return files(__package__).joinpath("style.css").read_text("utf-8")


def page(title: str, subtitle: str, sections: Iterable[str]) -> str:
    """`title` is text, and the rest HTML."""
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{style()}</style></head>
<body><main><h1>{user_text(title)}</h1><p class="quiet">{subtitle}</p>
{"".join(sections)}</main></body></html>
"""


def tiles(facts: Iterable[tuple[str, str]]) -> str:
    return f'<div class="tiles">{"".join(f"<div><b>{value}</b>{label}</div>" for value, label in facts)}</div>'


def user_text(text: str) -> str:
    return f"<bdi>{escape(text if len(text) <= _CHARACTERS else f'{text[:_CHARACTERS]}…')}</bdi>"
