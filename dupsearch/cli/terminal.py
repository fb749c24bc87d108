"""What a person sees: tables, notes and progress bars. Users' text stays text in all of them."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import click

from dupsearch.progress import Advance
from dupsearch.results import Skipped

Item = TypeVar("Item")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CELL_CHARACTERS = 400
_ROWS_NAMED = 10
_LAID_OUT_ROWS = 2000


def printable(text: str) -> str:
    """One line, with escape codes and direction overrides spelled out."""
    return _CONTROLS.sub(lambda found: " " if found[0] in "\n\t" else found[0].encode("unicode_escape").decode(), text)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def note_skipped(skipped: Iterable[Skipped]) -> None:
    by_cause = defaultdict(list)
    for row in skipped:
        by_cause[row.source, row.reason].append(row.row)
    for (source, reason), rows in by_cause.items():
        more = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        note(f"Skipped {source} row {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}: {reason}.")


def without_skipped(items: Iterable[Item | Skipped]) -> list[Item]:
    everything = list(items)
    note_skipped(item for item in everything if isinstance(item, Skipped))
    return [item for item in everything if not isinstance(item, Skipped)]


def print_table(file: IO[str], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Long cells wrap in a terminal. Elsewhere, and in a very long table, each row stays on one line."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not file.isatty() or len(rows) > _LAID_OUT_ROWS:
        widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
        for row in (columns, *cells):
            file.write(
                "  ".join(cell.ljust(min(width, 80)) for cell, width in zip(row, widths, strict=True)).rstrip() + "\n"
            )
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(Text(column), overflow="fold", justify="right" if column.endswith("probability") else "left")
    for row in cells:
        table.add_row(*map(Text, row), style="green" if "duplicate" in row else None)
    Console(file=file).print(table)


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return printable(text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…")


@contextmanager
def progress_bar(step: str, total: int | None) -> Iterator[Advance]:
    """A bar with rate and time left. Small steps get none, nor does a run without a terminal."""
    if not sys.stderr.isatty() or (total is not None and total < 100):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    counter = "{task.completed:,.0f}" + (f"/{total:,}" if total else "")
    columns = (step, BarColumn(), counter, "{task.fields[rate]}", TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        task = bar.add_task(step, total=total, rate="")

        def advance(done: int) -> None:
            bar.advance(task, done)
            bar.update(task, rate=f"{bar.tasks[0].completed / max(bar.tasks[0].elapsed or 0, 0.001):,.0f}/s")

        yield advance
