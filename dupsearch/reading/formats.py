"""Picks the reader for a file, by its first bytes and its extension."""

import os
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO

from dupsearch.errors import InputError
from dupsearch.reading.delimited import read_delimited
from dupsearch.reading.json_values import read_json
from dupsearch.reading.stack_exchange import read_post_links, read_posts
from dupsearch.reading.streams import open_bytes, open_text, peek, read_lines
from dupsearch.reading.table import Table

FilePath = str | os.PathLike[str]
_JSON_START = re.compile(r'\s*(\[\s*[{"\]]|\{\s*")')
_XML_START = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|posts|postlinks)")


@contextmanager
def open_tables(path: FilePath, names: Collection[str], encoding: str | None = None) -> Iterator[Iterator[Table]]:
    """The tables of a file, or of standard input for "-". `names` are columns by which to know a header."""
    path = os.fspath(path)
    name = "standard input" if path == "-" else path
    try:
        with open_bytes(path, name) as file:
            yield _tables(name, file, names, encoding)
    except UnicodeError as error:
        found = getattr(error, "encoding", encoding)
        raise InputError(
            f"{name} is not all {found} text. Name its encoding with --encoding, or save it as UTF-8."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None


def _tables(name: str, file: IO[bytes], names: Collection[str], encoding: str | None) -> Iterator[Table]:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    magic = peek(file, 4)
    if not magic:
        raise InputError(f"{name} is empty.")
    if magic == b"PAR1":
        from dupsearch.reading.parquet import read_parquet

        yield read_parquet(name, file)
    elif magic == b"PK\x03\x04":
        from dupsearch.reading.workbooks import read_workbook

        yield from read_workbook(name, file, names)
    elif suffix in (".xls", ".xlsx", ".parquet", ".7z", ".bz2", ".xz", ".zst", ".pdf"):
        raise InputError(f"{name} is not in a format that dupsearch reads. Unpack it, or save it as CSV or xlsx.")
    else:
        text = open_text(file, name, encoding)
        start = text.read(1000) if suffix not in (".csv", ".tsv") else ""
        text.seek(0)
        if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
            yield read_json(name, text)
        elif suffix == ".xml" or _XML_START.match(start):
            yield (read_post_links if "PostId" in names else read_posts)(name, text)
        else:
            yield read_delimited(name, read_lines(text, name), names, plain=suffix == ".txt")
