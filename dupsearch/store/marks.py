"""People's rulings, each stored with its two ids in order."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from dupsearch.results import Mark
from dupsearch.store.bulk import put_rows
from dupsearch.store.schema import marks


def read_marks(sql: Connection) -> list[Mark]:
    return [Mark(*row) for row in sql.execute(select(marks).order_by(marks.c.first, marks.c.second))]


def put_marks(sql: Connection, new: Iterable[Mark]) -> None:
    put_rows(sql, marks, ((*sorted((mark.first, mark.second)), mark.duplicate, mark.made) for mark in new))


def delete_mark(sql: Connection, first: str, second: str) -> bool:
    low, high = sorted((first, second))
    return sql.execute(marks.delete().where(marks.c.first == low, marks.c.second == high)).rowcount > 0
