"""Excel workbooks. Every sheet that has a known header is a table."""

import logging
import re
import zipfile
from collections.abc import Collection
from itertools import chain, islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.reading.streams import check_expansion
from dupsearch.reading.table import (
    HEADER_ROWS,
    TEXT_NAMES,
    Table,
    cell_text,
    find_header,
    is_column_name,
    table_from_grid,
)

_log = logging.getLogger(__name__)
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)([0-9]+)["'][^<>/]*>""")


def read_workbook(name: str, file: IO[bytes], names: Collection[str]) -> list[Table]:
    """Cover sheets and notes are passed over: only the sheets that look most like an export are read."""
    try:
        _check_size(name, file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in workbook.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is not a readable xlsx workbook: {error}.") from None
    ranked = [
        found
        for title, sheet in sheets.items()
        if sheet.height and (found := _read_sheet(f"{name} [{title}]" if len(sheets) > 1 else name, sheet, names))
    ]
    if not ranked:
        raise InputError(f"{name} is empty.")
    best = max(rank for rank, _ in ranked)
    for rank, table in ranked:
        if rank < best:
            _log.warning("Passed over %r, which does not look like a table of questions.", table.name)
    return [table for rank, table in ranked if rank == best]


def _read_sheet(name: str, sheet: CalamineSheet, names: Collection[str]) -> tuple[int, Table] | None:
    """The table, ranked: 0 without a known header, 1 where that has one cell, and 2 where it has more."""
    rows = ((number, list(map(cell_text, row))) for number, row in enumerate(sheet.iter_rows(), 1))
    grid = ((number, row) for number, row in rows if any(row))
    if not (head := list(islice(grid, HEADER_ROWS))):
        return None
    place = find_header([row for _, row in head], names)
    header = head[place or 0][1]
    if place is None and len(header) == 1 and not is_column_name(header[0]):
        return 0, table_from_grid(name, TEXT_NAMES[:1], chain(head, grid))
    table = table_from_grid(name, header, chain(head[(place or 0) + 1 :], grid))
    return 0 if place is None else min(2, len(table.columns)), table


def _check_size(name: str, file: IO[bytes]) -> None:
    """Calamine holds a sheet as a full rectangle, so one far-off cell could take all memory."""
    with zipfile.ZipFile(file) as package:
        parts = package.infolist()
        check_expansion(name, sum(part.compress_size for part in parts), sum(part.file_size for part in parts))
        for part in parts:
            rows = columns = 0
            with package.open(part) as content:
                while block := content.read(1 << 20):
                    if cells := _CELL.findall(block):
                        rows = max(rows, *(int(row) for _, row in cells))
                        columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            if rows * columns > limits.SHEET_CELLS:
                raise InputError(
                    f"{name} has a sheet of {rows:,} by {columns:,} cells, past the limit of {limits.SHEET_CELLS:,}."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
