"""Writes results as a table, JSON or CSV, to standard output or to a file."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from dupsearch.cli.terminal import print_table, printable
from dupsearch.errors import InputError, StorageError
from dupsearch.files import replacing
from dupsearch.spreadsheet_text import escape_cell

FORMATS = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "jsonl", ".txt": "table"}
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Output:
    file: IO[str]
    format: str

    def rows(self, columns: Sequence[str], records: Iterable[Record], shown: Sequence[str] | None = None) -> None:
        """Write `columns` of each record. A table for people has the `shown` columns alone."""
        if self.format == "table":
            print_table(
                self.file, shown or columns, [[record[column] for column in shown or columns] for record in records]
            )
        elif self.format in ("csv", "tsv"):
            writer = csv.writer(self.file, delimiter="," if self.format == "csv" else "\t", lineterminator="\n")
            writer.writerow(columns)
            grid = ([_csv_cell(record[column]) for column in columns] for record in records)
            if self.file.isatty():
                grid = ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in grid)
            writer.writerows(grid)
        else:
            lines = (self._json({column: record[column] for column in columns}) for record in records)
            if self.format == "jsonl":
                self.file.writelines(f"{line}\n" for line in lines)
            else:
                first = next(lines, None)
                self.file.write("[]\n" if first is None else f"[\n  {first}")
                self.file.writelines(f",\n  {line}" for line in lines)
                self.file.write("" if first is None else "\n]\n")

    def record(self, record: Record) -> None:
        if self.format in ("json", "jsonl"):
            self.file.write(self._json(record) + "\n")
        else:
            self.rows(list(record), [record])

    def _json(self, record: Record) -> str:
        rounded = {key: round(value, 6) if isinstance(value, float) else value for key, value in record.items()}
        return json.dumps(rounded, ensure_ascii=self.file.isatty())


@contextmanager
def open_output(path: Path | None, format: str | None, inputs: Iterable[str | Path] = ()) -> Iterator[Output]:
    """Open before the work starts, so that a bad path fails at once."""
    format = format or (FORMATS.get(path.suffix.lower()) if path else "table")
    if format is None:
        raise InputError(f"Cannot tell a format from the name {path}. End it in {', '.join(FORMATS)}, or add --format.")
    with open_text_output(path, inputs, exact=format != "table") as file:
        yield Output(file, format)


@contextmanager
def open_text_output(path: Path | None, inputs: Iterable[str | Path] = (), exact: bool = True) -> Iterator[IO[str]]:
    if path is None or str(path) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8" if exact else None, errors="backslashreplace")
        yield sys.stdout
        sys.stdout.flush()
        return
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input. Name another file for the output.")
    try:
        with ExitStack() as stack:
            special = path.exists() and not path.is_file()  # such as /dev/null or a named pipe
            binary = stack.enter_context(path.open("wb") if special else replacing(path.resolve()))
            text = io.TextIOWrapper(binary, "utf-8", errors="backslashreplace", newline="")
            yield text
            text.detach()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape_cell(value)
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return value
