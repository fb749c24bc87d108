"""A new encoder's vectors, kept apart until every text has one."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, func, select

from dupsearch.store.bulk import put_rows, select_in
from dupsearch.store.pairs import forget_neighbours, forget_scores
from dupsearch.store.schema import next_vectors, texts
from dupsearch.store.settings import add_to_setting


def last_embedded(sql: Connection) -> int:
    """Texts are embedded in the order of their ids."""
    return sql.scalar(select(func.max(next_vectors.c.text_id))) or 0


def count_after(sql: Connection, after: int) -> int:
    return sql.scalar(select(func.count()).where(texts.c.id > after)) or 0


def texts_after(sql: Connection, after: int, limit: int) -> Sequence[tuple[int, str]]:
    query = select(texts.c.id, texts.c.text).where(texts.c.id > after).order_by(texts.c.id).limit(limit)
    return [(text_id, text) for text_id, text in sql.execute(query)]


def put_next_vectors(sql: Connection, rows: Iterable[tuple[int, bytes]]) -> None:
    """A text that has been removed meanwhile is left out."""
    vectors = dict(rows)
    live = select_in(sql, select(texts.c.id), texts.c.id, vectors)
    put_rows(sql, next_vectors, [(row.id, vectors[row.id]) for row in live])


def forget_next_vectors(sql: Connection) -> None:
    sql.execute(next_vectors.delete())


def swap_vectors(sql: Connection) -> None:
    """Put the new vectors in place, and forget what was worked out from the old ones."""
    new = select(next_vectors.c.vector).where(next_vectors.c.text_id == texts.c.id).scalar_subquery()
    sql.execute(texts.update().values(vector=new))
    forget_neighbours(sql)
    forget_scores(sql)
    add_to_setting(sql, "generation", 1)
