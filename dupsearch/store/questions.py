"""Questions by id: the user's own text, its metadata, and which stored text it is."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, func, select

from dupsearch import limits
from dupsearch.errors import InputError
from dupsearch.store.bulk import delete_in, put_rows, select_in, stream
from dupsearch.store.schema import marks, questions
from dupsearch.store.texts import drop_unused_texts


class StoredQuestion(NamedTuple):
    id: str
    text_id: int
    question: str
    body: str
    metadata: str
    source: str


def encode_metadata(metadata: Mapping[str, Any]) -> str:
    if not metadata:
        return "{}"
    level: list[Any] = [metadata]
    for _ in range(limits.NESTING):
        level = [inner for outer in level for inner in _contents(outer)]
        if not level:
            break
    else:
        raise InputError(f"A question's metadata is nested past the limit of {limits.NESTING} levels.")
    encoded = json.dumps(dict(metadata), default=str)
    if "\\ud" in encoded:  # half a surrogate pair could not be sent or printed
        encoded = json.dumps(json.loads(json.dumps(json.loads(encoded), ensure_ascii=False).encode(errors="replace")))
    if "NaN" in encoded or "Infinity" in encoded:  # JSON has neither
        return json.dumps(json.loads(encoded, parse_constant=lambda name: None))
    return encoded


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, str):
        return ()
    return value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()


def count_rows(sql: Connection, table: Table) -> int:
    return sql.scalar(select(func.count()).select_from(table)) or 0


def find_questions(sql: Connection, ids: Iterable[str]) -> dict[str, StoredQuestion]:
    return {row[0]: StoredQuestion(*row) for row in select_in(sql, select(questions), questions.c.id, ids)}


def questions_of_texts(sql: Connection, text_ids: Iterable[int]) -> Iterator[tuple[str, int]]:
    """The `id` and `text_id` of every question that has one of the texts."""
    return select_in(sql, select(questions.c.id, questions.c.text_id), questions.c.text_id, text_ids)


def stream_questions(sql: Connection) -> Iterator[StoredQuestion]:
    return map(StoredQuestion._make, stream(sql, select(questions)))


def text_ids_by_question(sql: Connection) -> dict[str, int]:
    return dict(iter(stream(sql, select(questions.c.id, questions.c.text_id))))


def put_questions(sql: Connection, rows: Sequence[StoredQuestion]) -> None:
    before = find_questions(sql, (row.id for row in rows))
    put_rows(sql, questions, map(tuple, rows))
    drop_unused_texts(sql, {row.text_id for row in before.values()})


def delete_questions(sql: Connection, ids: Sequence[str]) -> int:
    """Forget the questions, their marks, and the texts that no other question has."""
    before = find_questions(sql, ids)
    delete_in(sql, questions, questions.c.id, before)
    for side in (marks.c.first, marks.c.second):
        delete_in(sql, marks, side, before)
    drop_unused_texts(sql, {row.text_id for row in before.values()})
    return len(before)


def require_questions(sql: Connection, ids: Sequence[str]) -> None:
    found = find_questions(sql, set(ids))
    if unknown := list(dict.fromkeys(question for question in ids if question not in found)):
        more = f" (and {len(unknown) - 5:,} more)" if len(unknown) > 5 else ""
        raise InputError(f"The archive has no question with the id {', '.join(unknown[:5])}{more}.")
