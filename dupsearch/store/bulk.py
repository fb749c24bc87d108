"""Statements over many rows at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVarTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam
from sqlalchemy.dialects.sqlite import insert

from dupsearch.batching import batched

Columns = TypeVarTuple("Columns")
_MAX_PARAMETERS = 900  # older SQLite builds take 999


def select_in(
    sql: Connection, query: Select[*Columns], column: ColumnElement[Any], values: Iterable[Any]
) -> Iterator[Row[*Columns]]:
    query = query.where(column.in_(bindparam("wanted", expanding=True)))
    for batch in batched(values, _MAX_PARAMETERS):
        yield from sql.execute(query, {"wanted": batch}).all()


def delete_in(sql: Connection, table: Table, column: ColumnElement[Any], values: Iterable[Any]) -> int:
    return sum(
        sql.execute(table.delete().where(column.in_(batch))).rowcount for batch in batched(values, _MAX_PARAMETERS)
    )


def put_rows(sql: Connection, table: Table, rows: Iterable[Sequence[Any]]) -> None:
    """Insert or overwrite rows, given as tuples in the table's column order."""
    new = insert(table)
    others = {column.name: new.excluded[column.name] for column in table.c if not column.primary_key}
    statement = str(new.on_conflict_do_update(index_elements=list(table.primary_key), set_=others).compile(sql))
    for batch in batched(rows, 10_000):
        sql.exec_driver_sql(statement, batch)
