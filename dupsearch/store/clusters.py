"""Clusters as the last run left them. A member counts only while its question exists with the same text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, and_, bindparam, func, select

from dupsearch.results import Change, Cluster, ClusterSummary, Member
from dupsearch.store.bulk import delete_in, put_rows, select_in, stream
from dupsearch.store.schema import changes, clusters, members, questions, runs


class StoredMember(NamedTuple):
    id: str
    text_id: int
    cluster_id: int
    canonical_id: str
    probability: float
    via_id: str | None
    via_probability: float | None


LIVE_MEMBERS = members.join(questions, and_(members.c.id == questions.c.id, members.c.text_id == questions.c.text_id))
_IN_ORDER = (
    select(members, questions.c.question, questions.c.metadata)
    .select_from(LIVE_MEMBERS)
    .order_by(members.c.cluster_id, members.c.id != members.c.canonical_id, members.c.probability.desc(), members.c.id)
)
_FIRST_TWO = _IN_ORDER.where(members.c.cluster_id == bindparam("wanted")).limit(2)


def read_members(sql: Connection) -> dict[str, StoredMember]:
    """The last run's members, removed and edited ones included."""
    return {row[0]: StoredMember(*row) for row in stream(sql, select(members))}


def put_members(sql: Connection, before: Mapping[str, StoredMember], after: Mapping[str, StoredMember]) -> None:
    delete_in(sql, members, members.c.id, before.keys() - after.keys())
    put_rows(sql, members, sorted(tuple(member) for member in after.values() if member != before.get(member.id)))


def stream_clusters(sql: Connection, only: int | None = None) -> Iterator[Cluster]:
    query = _IN_ORDER if only is None else _IN_ORDER.where(members.c.cluster_id == only)
    for cluster_id, group in groupby(stream(sql, query), key=lambda row: row[2]):
        if len(rows := list(group)) > 1:
            yield _cluster(cluster_id, rows)


def _cluster(cluster_id: int, rows: Sequence[Row[*tuple[Any, ...]]]) -> Cluster:
    """Where the canonical question is gone, the member that was likeliest against it stands in."""
    head = rows[0][0]
    return Cluster(
        cluster_id,
        head,
        tuple(
            Member(
                member, question, probability if canonical == head else None, via, via_probability, json.loads(metadata)
            )
            for member, _, _, canonical, probability, via, via_probability, question, metadata in rows
        ),
    )


def clusters_of(sql: Connection, question_ids: Iterable[str]) -> dict[str, int]:
    query = select(members.c.id, members.c.cluster_id).select_from(LIVE_MEMBERS)
    return dict(select_in(sql, query, members.c.id, question_ids))


def canonical_question(sql: Connection, cluster_id: int) -> tuple[str, str] | None:
    """Its id and text, or None if fewer than two members are left."""
    rows = sql.execute(_FIRST_TWO, {"wanted": cluster_id}).all()
    return (rows[0].id, rows[0].question) if len(rows) > 1 else None


def last_cluster_id(sql: Connection) -> int:
    return sql.scalar(select(func.max(clusters.c.id))) or 0


def put_cluster_ids(sql: Connection, successors: Mapping[int, int | None]) -> None:
    put_rows(sql, clusters, successors.items())


def follow_successors(sql: Connection, cluster_id: int) -> int:
    """A retired id never returns, so this cannot loop."""
    while successor := sql.scalar(select(clusters.c.successor).where(clusters.c.id == cluster_id)):
        cluster_id = successor
    return cluster_id


def last_run(sql: Connection) -> ClusterSummary | None:
    summary = sql.scalar(select(runs.c.summary).order_by(runs.c.id.desc()).limit(1))
    return ClusterSummary(**json.loads(summary)) if summary else None


def put_run(sql: Connection, summary: ClusterSummary, moves: Iterable[Change]) -> None:
    put_rows(sql, runs, [(summary.run, json.dumps(asdict(summary)))])
    put_rows(
        sql,
        changes,
        sorted((c.run, c.id, c.change, c.cluster_id, c.canonical_id, c.previous_cluster_id) for c in moves),
    )


def stream_changes(sql: Connection, after_run: int) -> Iterator[Change]:
    columns = (changes.c[name] for name in Change.__slots__)
    query = (
        select(*columns)
        .where(changes.c.run > after_run)
        .order_by(changes.c.run, changes.c.cluster_id.nulls_first(), changes.c.id)
    )
    return (Change(*row) for row in stream(sql, query))
