"""CSV, TSV, and plain text with a question a line."""

import csv
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.reading.table import HEADER_ROWS, TEXT_NAMES, Table, find_header, is_column_name, table_from_grid
from dupsearch.spreadsheet_text import is_own_output, unescape_cell

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold


def read_delimited(name: str, lines: Iterator[str], names: Collection[str], plain: bool) -> Table:
    """`names` identify the header. In a `plain` file without columns, each line is a question as it stands."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.FIELD_CHARACTERS))
    head = list(islice(lines, HEADER_ROWS))
    place, delimiter = _find_layout(name, head, names, plain)
    header = [TEXT_NAMES[0]] if place < 0 else _split(head[place], delimiter)
    rest = chain(head[place + 1 :], lines)
    if plain and delimiter == _ONE_COLUMN:
        return table_from_grid(name, header, ((number, [line]) for number, line in enumerate(rest, place + 2)))
    records = _records(name, rest, place + 2, delimiter, len(header))
    if is_own_output(header):
        records = ((number, list(map(unescape_cell, cells))) for number, cells in records)
    return table_from_grid(name, header, records)


def _find_layout(name: str, head: list[str], names: Collection[str], plain: bool) -> tuple[int, str]:
    """The header's place among the first lines (-1 for none), and the delimiter."""
    first = next((place for place, line in enumerate(head) if line.strip()), None)
    if first is None:
        raise InputError(f"{name} is empty.")
    layouts = []
    for delimiter in (_ONE_COLUMN, *("\t" if plain else _DELIMITERS)):
        rows = [_split(line, delimiter) for line in head]
        if (place := find_header(rows, names)) is not None and not (plain and place > first):
            layouts.append((len(rows[place]), place, delimiter))
    if layouts:
        return max(layouts, key=lambda layout: layout[0])[1:]
    if plain:
        return -1, _ONE_COLUMN
    for delimiter in _DELIMITERS:
        widths = [len(_split(line, delimiter)) for line in head[first : first + 5] if line.strip()]
        if widths[0] > 1 and (len(set(widths)) == 1 or all(map(is_column_name, _split(head[first], delimiter)))):
            return first, delimiter
    return (first if is_column_name(head[first]) else -1), _ONE_COLUMN


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def _records(
    name: str, lines: Iterator[str], number: int, delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with its first line's number. A quote that quotes nothing, as in GLUE's files, stays text."""
    taken: list[str] = []
    returned: deque[str] = deque()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            taken.append(line)
            yield line

    quotes_optional = delimiter in ("\t", _ONE_COLUMN)
    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        try:
            cells = next(reader)
            literal = len(taken) > 1 and delimiter == "\t" and _stands_alone(taken, width)
        except StopIteration:
            return
        except csv.Error as error:
            if "field larger" in str(error) and (not quotes_optional or len(taken) == 1):
                raise InputError(
                    f"{name} line {number} has an unclosed quote, "
                    f"or a field past the limit of {limits.FIELD_CHARACTERS:,} characters."
                ) from None
            if not quotes_optional and (len(taken) > 1 or "end of data" in str(error)):
                raise InputError(f"{name} line {number} opens a quote that is not closed properly.") from None
            literal = True
        if literal:
            cells = taken[0].rstrip("\n").split(delimiter)
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = csv.reader(feed(), reader.dialect)
        if len(cells) < width and not taken[-1].endswith("\n") and any(map(str.strip, cells)):
            raise InputError(f"{name} is cut off: line {number} ends after {len(cells)} of {width} fields.")
        yield number, cells
        number += len(taken)
        taken.clear()


def _stands_alone(lines: list[str], width: int) -> bool:
    """Whether the first of a record's lines is a whole row, whose stray quote swallowed the others."""
    first, second = (line.split("\t") for line in lines[:2])
    return len(first) == width and ((len(second) == width and second[0].isdigit()) or not first[-1].startswith('"'))
