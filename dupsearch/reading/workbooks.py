"""Excel workbooks. Every sheet that has a known header is a table."""

import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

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

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)([0-9]+)["'][^<>/]*>""")


def read_workbook(name: str, file: IO[bytes], names: Collection[str]) -> Iterator[Table]:
    try:
        _check_size(name, file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        unnamed: list[Table] = []
        named = 0
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            if not sheet.height:
                continue
            grid = ((number, [cell_text(value) for value in row]) for number, row in enumerate(sheet.iter_rows(), 1))
            head = list(islice(grid, HEADER_ROWS))
            label = name if len(workbook.sheet_names) == 1 else f"{name} [{title}]"
            if (place := find_header([row for _, row in head], names)) is not None:
                named += 1
                yield table_from_grid(label, head[place][1], chain(head[place + 1 :], grid))
            elif filled := [(number, row) for number, row in head if any(row)]:
                top = filled[0][1]
                if len(top) == 1 and not is_column_name(top[0]):
                    unnamed.append(table_from_grid(label, TEXT_NAMES[:1], chain(filled, grid)))
                else:
                    unnamed.append(table_from_grid(label, top, chain(filled[1:], grid)))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is not a readable xlsx workbook: {error}.") from None
    if not named:
        if not unnamed:
            raise InputError(f"{name} is empty.")
        yield unnamed[0]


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
