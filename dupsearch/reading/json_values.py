"""JSON arrays and JSON Lines, read a value at a time."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.reading.table import ID_NAMES, TEXT_NAMES, Row, Table, name_key

_BETWEEN_VALUES = re.compile(r"[\s,]*")


def read_json(name: str, text: IO[str]) -> Table:
    rows = (_row(name, number, value) for number, value in enumerate(_unwrap(_values(name, text)), 1))
    head = list(islice(rows, 100))
    columns = list(dict.fromkeys(key for row in head for key in row.cells))
    return Table(name, columns or [TEXT_NAMES[0]], chain(head, rows))


def _values(name: str, text: IO[str]) -> Iterator[Any]:
    """The items of top-level arrays, and any other top-level values."""
    decode = json.JSONDecoder().raw_decode
    buffer, at, lines_before, in_array = "", 0, 0, False
    while True:
        at = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer[at : at + 1] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, at = decode(buffer, at)
        except RecursionError:
            raise _too_deep(name) from None
        except ValueError as error:
            line = lines_before + getattr(error, "lineno", 1)
            broken = "\n" in buffer[getattr(error, "pos", 0) :]
            if len(buffer) - at > limits.RECORD_CHARACTERS:
                raise InputError(
                    f"{name} line {line} is broken, or past the limit of {limits.RECORD_CHARACTERS:,} characters."
                ) from None
            if not broken and (more := text.read(max(1 << 20, len(buffer) - at))):
                buffer, at, lines_before = buffer[at:] + more, 0, lines_before + buffer.count("\n", 0, at)
                continue
            if at == len(buffer) and not in_array:
                return
            raise InputError(f"{name} line {line} is not valid JSON: {getattr(error, 'msg', error)}.") from None
        yield value


def _unwrap(values: Iterator[Any]) -> Iterator[Any]:
    """An API's answer, such as {"tickets": [...], "count": 2}, stands for its list."""
    for value in values:
        if isinstance(value, dict) and not _has_key(value, ID_NAMES):
            lists = [item for item in value.values() if isinstance(item, list)]
            if len(lists) == 1:
                first = next(iter(lists[0]), None)
                rows = isinstance(first, dict) and (_has_key(first, TEXT_NAMES) or not _has_key(value, TEXT_NAMES))
                if rows or len(value) == 1:
                    yield from lists[0]
                    continue
        yield value


def _has_key(value: dict[str, Any], names: Sequence[str]) -> bool:
    return not set(map(name_key, value)).isdisjoint(map(name_key, names))


def _row(name: str, number: int, value: Any) -> Row:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for item in level
            for child in (item.values() if isinstance(item, dict) else item if isinstance(item, list) else ())
            if isinstance(child, dict | list)
        ]
        if not level:
            break
    else:
        raise _too_deep(name)
    if isinstance(value, str):
        return Row(number, {TEXT_NAMES[0]: value})
    return Row(number, value) if isinstance(value, dict) else Row(number, {}, "it is neither an object nor a string")


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested past the limit of {limits.NESTING} levels.")
