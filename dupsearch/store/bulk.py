"""Statements over many rows at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVarTuple

from sqlalchemy import ColumnElement, Connection, Result, Row, Select, Table, bindparam

from dupsearch.batching import batched

Columns = TypeVarTuple("Columns")
_MAX_PARAMETERS = 900  # older SQLite builds take 999
_COPY_ROWS = 100
"""From this many rows, PostgreSQL's COPY is quicker than its INSERT."""


def stream(sql: Connection, query: Select[*Columns]) -> Result[*Columns]:
    """For a result that may be too large to fetch at once."""
    return sql.execute(query, execution_options={"yield_per": 4096})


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
    """Insert or overwrite rows, given as tuples in the table's column order, each key once."""
    postgres = sql.dialect.name == "postgresql"
    for batch in batched(rows, 10_000):
        if postgres and len(batch) >= _COPY_ROWS:
            _copy_rows(sql, table, batch)
        else:
            places = ", ".join(["%s" if postgres else "?"] * len(table.c))
            sql.exec_driver_sql(_upsert(table, f"VALUES ({places})"), batch)


def _copy_rows(sql: Connection, table: Table, rows: Iterable[Sequence[Any]]) -> None:
    """COPY cannot overwrite, so the rows pass through a temporary table."""
    passing = f"incoming_{table.name}"
    sql.exec_driver_sql(f"CREATE TEMPORARY TABLE IF NOT EXISTS {passing} (LIKE {table.name})")
    with sql.connection.cursor().copy(f"COPY {passing} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    sql.exec_driver_sql(_upsert(table, f"SELECT * FROM {passing}"))
    sql.exec_driver_sql(f"TRUNCATE {passing}")


@cache
def _upsert(table: Table, source: str) -> str:
    """Both databases take this form."""
    names, keys = (", ".join(f'"{column.name}"' for column in part) for part in (table.c, table.primary_key))
    others = ", ".join(f'"{column.name}" = excluded."{column.name}"' for column in table.c if not column.primary_key)
    return f"INSERT INTO {table.name} ({names}) {source} ON CONFLICT ({keys}) DO UPDATE SET {others}"
