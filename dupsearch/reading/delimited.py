"""CSV, TSV, and plain text with a question a line."""

import csv
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, islice

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.reading.table import HEADER_ROWS, TEXT_NAMES, Table, find_header, is_column_name, table_from_grid
from dupsearch.spreadsheet_text import unescape_cell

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
    return table_from_grid(name, header, _records(name, rest, place + 2, delimiter, len(header)))


def _find_layout(name: str, head: list[str], names: Collection[str], plain: bool) -> tuple[int, str]:
    """The header's place among the first lines (-1 for none), and the delimiter."""
    first = next((place for place, line in enumerate(head) if line.strip()), None)
    if first is None:
        raise InputError(f"{name} is empty.")
    readings = [(place, delimiter) for place in range(len(head)) for delimiter in (_ONE_COLUMN, *_DELIMITERS)]
    found = find_header([_split(head[place], delimiter) for place, delimiter in readings], names)
    if found is not None and not (plain and (readings[found][0] > first or "?" in head[first])):
        return readings[found]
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
            literal = len(taken) > 1 and delimiter == "\t" and _stands_alone(taken[0], width)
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
        yield number, [unescape_cell(cell) for cell in cells] if "'" in taken[0] or len(taken) > 1 else cells
        number += len(taken)
        taken.clear()


def _stands_alone(line: str, width: int) -> bool:
    cells = line.split("\t")
    return len(cells) == width and not cells[-1].startswith('"')
