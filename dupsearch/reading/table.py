"""What every file format is read into, and how its columns are found."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from dupsearch.errors import InputError

TEXT_NAMES = ("question", "question text", "title", "summary", "subject", "text")
ID_NAMES = ("question id", "qid", "issue key", "issue id", "bug id", "number", "id")
BODY_NAMES = ("body", "description")
HEADER_ROWS = 30
"""How far down a file its header may be."""


class Row(NamedTuple):
    number: int
    cells: dict[str, Any]
    fault: str = ""
    """Why the cells cannot be trusted."""

    def fault_without(self, *columns: str) -> str:
        """The row's fault, counting it as one that the row ends before one of `columns`."""
        return self.fault or ("" if all(column in self.cells for column in columns) else "it has too few fields")

    def text(self, column: str | None) -> str:
        return cell_text(self.cells.get(column)) if column is not None else ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[str]
    rows: Iterator[Row]

    def find(self, names: Iterable[str]) -> str | None:
        """The column with the first of `names` that the table has."""
        for name in names:
            alike = [column for column in self.columns if name_key(column) == name_key(name)]
            if len(alike) > 1:
                raise InputError(f"{self.name} has {len(alike)} columns named {name!r}. Rename all but one.")
            if alike:
                return alike[0]
        return None

    def require(self, names: Sequence[str], advice: str = "") -> str:
        column = self.find(names)
        if column is None:
            wanted = " or ".join(map(repr, names))
            raise InputError(
                f"{self.name} has no column {wanted}. Its columns are: {', '.join(self.columns)[:300]}.{advice}"
            )
        return column


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


_ID_KEYS = {name_key(name) for name in ID_NAMES}


def cell_text(value: Any) -> str:
    """A spreadsheet's 12 stays 12."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value)


def find_header(rows: Sequence[Sequence[str]], names: Collection[str]) -> int | None:
    """The first row that has one of `names`, so long as it and the title rows above it do not look like data."""
    wanted = {name_key(name) for name in names}
    lone, top = None, True
    for place, row in enumerate(rows):
        cells = [cell.strip() for cell in row if cell.strip()]
        asks = any(cell.endswith("?") and len(cell.split()) > 2 for cell in cells)
        known = {name_key(cell) for cell in cells}
        if known & wanted and (known & _ID_KEYS or not asks) and (top or not any(map(str.isdigit, cells))):
            if len(cells) > 1 and (lone is None or all(len(below) >= len(cells) for below in rows[place + 1 :][:1])):
                return place
            lone = place if lone is None else lone  # a header, or a title such as "Summary" above a fuller one
        elif asks or (len(cells) > 1 and known & _ID_KEYS):
            break
        top = top and not cells
    return lone


def is_column_name(cell: str) -> bool:
    """Whether the first cell of a lone column with no known name is its header rather than a question."""
    return re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", cell.strip()) is not None


def table_from_grid(name: str, header: Sequence[str], grid: Iterable[tuple[int, Sequence[Any]]]) -> Table:
    """Name each row's cells. Blank rows are no rows, and a repeated column (Jira's Labels) becomes a list."""
    header = [cell.strip() for cell in header]
    repeated = [column for column, count in Counter(header).items() if count > 1 and column]

    def rows() -> Iterator[Row]:
        for number, values in grid:
            if not any(cell_text(value).strip() for value in values):
                continue
            cells = dict(zip(header, values, strict=False))
            cells.pop("", None)
            for column in repeated:
                cells[column] = [value for key, value in zip(header, values, strict=False) if key == column and value]
            extra = any(cell_text(value).strip() for value in values[len(header) :])
            yield Row(number, cells, f"it has {len(values)} fields and the header has {len(header)}" if extra else "")

    return Table(name, [column for column in header if column], rows())
