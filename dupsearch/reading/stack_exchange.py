"""A Stack Exchange dump's questions (Posts.xml), with their bodies as plain text, or its links (PostLinks.xml)."""

import html
import re
from collections.abc import Iterator
from typing import IO, NoReturn
from xml.parsers import expat

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.reading.table import Row, Table

_CONTROL_REFERENCE = re.compile(r"&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]));", re.I)
_TAG = re.compile(r"<[^<>]*>")  # the bodies are rendered HTML, in which every other < is escaped


def read_posts(name: str, text: IO[str]) -> Table:
    return Table(name, ["Id", "Title", "Body"], _rows(name, text, "Posts"))


def read_post_links(name: str, text: IO[str]) -> Table:
    """The duplicate links alone."""
    return Table(name, ["PostId", "RelatedPostId"], _rows(name, text, "PostLinks"))


def _rows(name: str, text: IO[str], kind: str) -> Iterator[Row]:
    parser = expat.ParserCreate()
    open_tags: list[str] = []
    found: list[Row] = []

    def refuse(reason: str) -> NoReturn:
        raise InputError(f"{name} line {parser.CurrentLineNumber} {reason}.")

    def start(tag: str, cells: dict[str, str]) -> None:
        open_tags.append(tag)
        if open_tags[0] != kind.lower():
            refuse(f"opens <{tag}>, but the only XML that dupsearch reads here is a Stack Exchange {kind}.xml")
        if len(open_tags) > limits.NESTING:
            refuse(f"is nested past the limit of {limits.NESTING} levels")
        if cells.get("LinkTypeId") == "3":
            found.append(Row(parser.CurrentLineNumber, cells))
        elif cells.pop("PostTypeId", None) == "1":
            cells["Body"] = html.unescape(_TAG.sub("", cells.get("Body", ""))).strip()
            if "DeletionDate" in cells:
                cells.pop("Id", None)  # a sync spares the id of a skipped row, and this one should go
            found.append(
                Row(parser.CurrentLineNumber, cells, "it is a deleted post" if "DeletionDate" in cells else "")
            )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_tags.pop()
    parser.StartDoctypeDeclHandler = lambda *declaration: refuse("has a DOCTYPE, which could expand without limit")
    fed = 0
    try:
        while block := text.read(1 << 20) + text.readline(1 << 20):
            block = _CONTROL_REFERENCE.sub("", block)  # real dumps hold these, though XML forbids them
            parser.Parse(block)
            fed += len(block)
            if fed - parser.CurrentByteIndex > limits.RECORD_CHARACTERS:
                refuse(f"is past the limit of {limits.RECORD_CHARACTERS:,} characters")
            yield from found
            found.clear()
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise InputError(f"{name} is not valid XML: {error}.") from None
    yield from found
