"""Turns a path, standard input or a gzip file into bytes, and bytes into text."""

import codecs
import gzip
import io
import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from dupsearch import limits
from dupsearch.errors import InputError

_log = logging.getLogger(__name__)
_BLOCK = 1 << 20
_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be", "utf_8"]
_WHOLE_WORDS = re.compile(rb"[\xc0-\xff]{4}")  # Western text has single accented letters, and Cyrillic has runs


@contextmanager
def open_bytes(path: str, name: str) -> Iterator[IO[bytes]]:
    """The unpacked content, as a file that can be read twice."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if path == "-" or not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        if peek(file, 2) == b"\x1f\x8b":
            packed, file = file, stack.enter_context(tempfile.TemporaryFile())
            with gzip.GzipFile(fileobj=packed, mode="rb") as unpacking:
                while block := unpacking.read(_BLOCK):
                    file.write(block)
                    check_expansion(name, packed.tell(), file.tell())
        file.seek(0)
        yield file


def peek(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.FREE_BYTES, limits.EXPANSION * packed):
        raise InputError(f"{name} unpacks to over {limits.EXPANSION} times its size, which is past the limit.")


def open_text(file: IO[bytes], name: str, encoding: str | None) -> IO[str]:
    encoding = encoding or _guess_encoding(file, name)
    try:
        codec = codecs.lookup(encoding).name
        file.seek(0)
        return io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec)
    except LookupError:
        raise InputError(f"There is no encoding named {encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def read_lines(text: IO[str], name: str) -> Iterator[str]:
    number = 0
    while line := text.readline(limits.RECORD_CHARACTERS):
        number += 1
        if len(line) == limits.RECORD_CHARACTERS:
            raise InputError(f"{name} line {number} is past the limit of {limits.RECORD_CHARACTERS:,} characters.")
        yield line


def _guess_encoding(file: IO[bytes], name: str) -> str:
    """Judge by the first block that is not plain ASCII, which may be far into the file."""
    from charset_normalizer import from_bytes

    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if b"\0" in sample[:100]:
        sample = sample[: len(sample) // 4 * 4] or sample  # a wide line end is cut in two by readline
    plausible = _WIDE if b"\0" in sample else ["utf_8", "cp1251" if _WHOLE_WORDS.search(sample) else "cp1252"]
    mess = 1.0 if "cp1252" in plausible else 0.2
    matches = from_bytes(sample, cp_isolation=plausible, threshold=mess, preemptive_behaviour=False)
    found = next((known for known in plausible for match in matches if known in match.could_be_from_charset), None)
    text = sample.decode(errors="replace")
    if found is None and b"\0" in sample:
        raise InputError(f"{name} is not text in a known encoding. If it is text, name its encoding with --encoding.")
    # UTF-8 with a few bad bytes is read as UTF-8, and refused there. A code page would garble all the rest.
    if found is None or (found.startswith("cp") and len(sample) - len(text) >= text.count("\ufffd")):
        return "utf_8"
    if found.startswith("cp"):
        _log.warning("Reading %r as %s. If that garbles it, name its encoding with --encoding.", name, found)
    return found
