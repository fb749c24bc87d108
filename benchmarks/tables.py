"""What every benchmark takes and prints."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

data_argument = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time, since rows can take minutes."""
    click.echo(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (
            f"{cell:.3f}" if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else str(cell)
            for cell in row
        )
        click.echo(f"| {' | '.join(cells)} |")
