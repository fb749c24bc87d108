"""Counts over the whole archive, summed in SQL so that they stay quick and small."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Integer, cast, func, literal_column, select

from dupsearch.store.clusters import LIVE_MEMBERS
from dupsearch.store.schema import changes, members, questions

PROBABILITY_BINS = 10


class ClusterFacts(NamedTuple):
    id: int
    size: int
    weakest: float


def cluster_facts(sql: Connection) -> list[ClusterFacts]:
    query = select(members.c.cluster_id, func.count(), func.min(members.c.probability)).select_from(LIVE_MEMBERS)
    return [ClusterFacts(*row) for row in sql.execute(query.group_by(members.c.cluster_id).having(func.count() > 1))]


def probability_counts(sql: Connection) -> dict[int, int]:
    """Members other than the canonical one, by bin."""
    bins = cast(func.floor(members.c.probability * literal_column(str(PROBABILITY_BINS - 1e-9))), Integer)
    return _count_by(sql, LIVE_MEMBERS, bins, members.c.id != members.c.canonical_id)


def length_counts(sql: Connection) -> dict[int, int]:
    return _count_by(sql, questions, func.length(questions.c.question))


def most_changed(sql: Connection, run: int, limit: int) -> list[tuple[int, str, int]]:
    """The id, kind of change and number of changed questions of the clusters that a run changed most."""
    cluster = func.coalesce(changes.c.cluster_id, changes.c.previous_cluster_id)
    query = (
        select(cluster, changes.c.change, func.count()).where(changes.c.run == run).group_by(cluster, changes.c.change)
    )
    return [
        (row[0], row[1], row[2])
        for row in sql.execute(query.order_by(func.count().desc(), cluster, changes.c.change).limit(limit))
    ]


def _count_by(
    sql: Connection, source: FromClause, value: ColumnElement[int], *conditions: ColumnElement[bool]
) -> dict[int, int]:
    return {
        row[0]: row[1]
        for row in sql.execute(select(value, func.count()).select_from(source).where(*conditions).group_by(value))
    }
