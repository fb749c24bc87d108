"""Reads questions from an export, or from both sides of a pairs file."""

from collections.abc import Iterator

from dupsearch.reading.formats import FilePath, open_tables
from dupsearch.reading.table import BODY_NAMES, ID_NAMES, TEXT_NAMES, Table
from dupsearch.results import Question, Skipped


def read_questions(
    *paths: FilePath,
    id_column: str | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    bodies: bool = True,
) -> Iterator[Question | Skipped]:
    """Stream the questions of each file. A row that cannot be trusted comes as a `Skipped`."""
    names = [text_column] if text_column else [*TEXT_NAMES, "question1"]
    for path in paths:
        with open_tables(path, names, encoding) as tables:
            for table in tables:
                if not text_column and table.find(["question1"]) and table.find(["question2"]):
                    yield from _from_pairs(table)
                else:
                    yield from _from_export(table, id_column, text_column, bodies)


def _from_export(
    table: Table, id_column: str | None, text_column: str | None, bodies: bool
) -> Iterator[Question | Skipped]:
    ids = table.require([id_column]) if id_column else table.find(ID_NAMES)
    if not text_column and not ids and len(table.columns) == 1:
        text = table.columns[0]
    else:
        text = table.require([text_column] if text_column else TEXT_NAMES, " Name the text column with --text-column.")
    body = table.find(BODY_NAMES)
    taken = {ids, text, body}
    for row in table.rows:
        question_id = row.text(ids) or None
        if row.fault or isinstance(row.cells.get(text), dict | list):
            yield Skipped(table.name, row.number, row.fault or f"its {text} is not text", question_id)
        else:
            metadata = {column: value for column, value in row.cells.items() if column not in taken}
            body_text = row.text(body) if bodies and body != text else ""
            yield Question(row.text(text), question_id, metadata, body_text, table.name, row.number)


def _from_pairs(table: Table) -> Iterator[Question | Skipped]:
    """A question recurs in many pairs, and is yielded once."""
    sides = [(table.find([f"qid{side}"]), table.require([f"question{side}"])) for side in (1, 2)]
    seen: set[int] = set()
    for row in table.rows:
        if fault := row.fault_without(*(text for _, text in sides)):
            yield Skipped(table.name, row.number, fault)
            continue
        for ids, text in sides:
            question = (row.text(text).strip(), row.text(ids) or None)
            if hash(question) not in seen:
                seen.add(hash(question))
                yield Question(*question, source=table.name, row=row.number)
