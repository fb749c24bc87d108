"""Reads people's rulings: labelled pairs of texts or of ids, and lists of duplicate links."""

import re
from collections.abc import Iterator

from dupsearch.errors import InputError
from dupsearch.normalise import is_blank
from dupsearch.reading.formats import FilePath, open_tables
from dupsearch.reading.table import TEXT_NAMES, Row, Table, cell_text, name_key
from dupsearch.results import Mark, Skipped

Label = tuple[str, str, bool] | Mark
"""Two texts and whether they are duplicates, or the same for two ids."""

_YES, _NO = ("1", "true", "yes", "duplicate"), ("0", "false", "no", "different")
_LABEL_NAMES = ("is_duplicate", "duplicate", "label")
_DUPLICATE_LINK = re.compile(r"^3$|^(?!.*\b(?:no|not|non)\b).*dup", re.I)
_EXPORT_COLUMNS = 8
"""A file this wide is a tracker's export, whose yes-or-no columns are about other things."""
_ID_PAIRS = (
    ("qid1", "qid2"),
    ("id1", "id2"),
    ("PostId", "RelatedPostId"),
    ("Issue key", "Outward issue link (Duplicate)"),
    ("Issue id", "Duplicate id"),
    ("id", "duplicate_of"),
)


def read_labels(path: FilePath, encoding: str | None = None, id_prefix: str = "") -> Iterator[Label | Skipped]:
    """Texts are taken where a file has both. In a file of ids with no label column, every row is a duplicate link."""
    with open_tables(path, ["question1", *(first for first, _ in _ID_PAIRS)], encoding) as tables:
        for table in tables:
            yield from _texts(table) if table.find(["question1"]) else _ids(table, id_prefix)


def read_marks(path: FilePath, encoding: str | None = None) -> Iterator[Mark]:
    with open_tables(path, ["qid1", "id1"], encoding) as tables:
        for table in tables:
            first, second = table.require(["qid1", "id1"]), table.require(["qid2", "id2"])
            verdicts, made = table.require(_LABEL_NAMES), table.find(["made"])
            for row in table.rows:
                verdict = _yes_or_no(table, row, verdicts)
                yield Mark(row.text(first).strip(), row.text(second).strip(), verdict, row.text(made))


def read_targets(path: FilePath, encoding: str | None = None) -> Iterator[tuple[str, bool] | Skipped]:
    """Questions, each with whether it is insincere."""
    with open_tables(path, TEXT_NAMES, encoding) as tables:
        for table in tables:
            text, targets = table.require(TEXT_NAMES), table.require(["target", "label"])
            for row in table.rows:
                fault = row.fault or ("" if row.text(targets).strip() else "it has no label")
                fault = fault or ("its question is empty" if is_blank(row.text(text)) else "")
                yield (
                    Skipped(table.name, row.number, fault)
                    if fault
                    else (row.text(text), _yes_or_no(table, row, targets))
                )


def _label(row: Row, column: str) -> str:
    """1.0 and 1.00e+00 are 1."""
    return re.sub(r"(?<=^[01])([.,]0+)?(e\+?0+)?$", "", row.text(column).strip().lower())


def _yes_or_no(table: Table, row: Row, column: str) -> bool:
    value = _label(row, column)
    if row.fault or value not in _YES + _NO:
        raise InputError(f"{table.name} row {row.number}: {row.fault or f'{column} must be 1 or 0'}.")
    return value in _YES


def _texts(table: Table) -> Iterator[Label | Skipped]:
    first, second, labels = table.require(["question1"]), table.require(["question2"]), table.require(_LABEL_NAMES)
    for row in table.rows:
        if fault := row.fault or ("" if row.text(labels).strip() else "it has no label"):
            yield Skipped(table.name, row.number, fault)
        else:
            yield row.text(first), row.text(second), _yes_or_no(table, row, labels)


def _ids(table: Table, prefix: str) -> Iterator[Label | Skipped]:
    columns = {name_key(column): column for column in table.columns}  # Jira repeats its link column
    names = next((pair for pair in _ID_PAIRS if all(name_key(name) in columns for name in pair)), None)
    if names is None:
        raise InputError(
            f"{table.name} needs the columns question1, question2 and is_duplicate, or id1 and id2. "
            f"Its columns are: {', '.join(table.columns)[:300]}."
        )
    first, second = table.require(names[:1]), columns[name_key(names[1])]
    rows = list(table.rows)
    labels, kinds = table.find(_LABEL_NAMES), table.find(["link type", "LinkTypeId"])
    if not labels and len(table.columns) < _EXPORT_COLUMNS and (other := _yes_no_column(rows, {first, second})):
        raise InputError(
            f"{table.name} has no is_duplicate column. If {other!r} is that, rename it. If not, remove it."
        )
    for row in rows:
        if fault := row.fault or ("it has no label" if labels and not row.text(labels).strip() else ""):
            yield Skipped(table.name, row.number, fault)
        elif not kinds or _DUPLICATE_LINK.search(row.text(kinds).strip()):
            duplicate = _yes_or_no(table, row, labels) if labels else True
            cell = row.cells.get(second)
            targets = cell if isinstance(cell, list) else row.text(second).split(",") if not labels else [cell]
            for target in filter(None, (cell_text(each).strip() for each in targets)):
                yield Mark(prefix + row.text(first).strip(), prefix + target, duplicate)


def _yes_no_column(rows: list[Row], taken: set[str]) -> str | None:
    """A column that looks like labels under another name. Read as links, its noes would become duplicates."""
    for column in rows[0].cells.keys() - taken if rows else ():
        values = {_label(row, column) for row in rows} - {""}
        if values <= {*_YES, *_NO} and not values.isdisjoint(_NO):
            return column
    return None
