"""Lays out the report. It shows a fixed number of clusters and members, so its size does not follow the archive's."""

import heapq
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection

from dupsearch.report.layout import page, tiles, user_text
from dupsearch.report.plots import bar_chart, binned
from dupsearch.results import Cluster, ClusterSummary
from dupsearch.store.clusters import canonical_question, last_run, stream_clusters
from dupsearch.store.statistics import (
    PROBABILITY_BINS,
    ClusterFacts,
    cluster_facts,
    length_counts,
    most_changed,
    probability_counts,
)

_CLUSTERS = 10
_MEMBERS = 12


def render_report(sql: Connection, name: str) -> str:
    run, facts, lengths = last_run(sql), cluster_facts(sql), length_counts(sql)
    subtitle = "No clusters yet. Run <code>dupsearch cluster</code>, then make this report again."
    if run:
        subtitle = (
            f"Run {run.run}, finished {run.finished[:16].replace('T', ' ')} UTC, at a threshold of {run.threshold:g}."
        )
    sections = [_tiles(sum(lengths.values()), facts, run), _plots(sql, facts, lengths)]
    if facts:
        largest = heapq.nsmallest(_CLUSTERS, facts, key=lambda found: -found.size)
        doubtful = heapq.nsmallest(_CLUSTERS, facts, key=lambda found: found.weakest)
        lists = _cluster_list(sql, "Largest clusters", largest) + _cluster_list(sql, "Least certain clusters", doubtful)
        sections.append(f'<div class="columns">{lists}</div>')
    if run:
        sections.append(_changes(sql, run))
    return page(f"Duplicates in {name}", subtitle, sections)


def _tiles(questions: int, facts: list[ClusterFacts], run: ClusterSummary | None) -> str:
    duplicates = sum(found.size - 1 for found in facts)
    facts_shown = [(f"{questions:,}", "questions")]
    if run:
        facts_shown = [
            (f"{duplicates / max(1, questions):.1%}", "are duplicates"),
            *facts_shown,
            (f"{duplicates:,}", "repeat a canonical question"),
            (f"{len(facts):,}", "clusters"),
            (f"{run.near_misses:,}", "near misses"),
        ]
    return tiles(facts_shown)


def _plots(sql: Connection, facts: list[ClusterFacts], lengths: dict[int, int]) -> str:
    plots = []
    if facts:
        sizes = binned(Counter(found.size for found in facts), [2, 3, 4, 6, 10, 20, 50, 100])
        counts = probability_counts(sql)
        probabilities = [(f"{place / PROBABILITY_BINS:.1f}", counts.get(place, 0)) for place in range(PROBABILITY_BINS)]
        plots.append(bar_chart("Cluster sizes", "Clusters, by their number of questions", sizes))
        plots.append(
            bar_chart("Probabilities", "Members, by probability against their canonical question", probabilities)
        )
    plots.append(
        bar_chart(
            "Question lengths",
            "Questions, by their number of characters",
            binned(lengths, [1, 20, 40, 60, 80, 120, 200]),
        )
    )
    return f'<div class="plots">{"".join(plots)}</div>'


def _cluster_list(sql: Connection, title: str, chosen: Iterable[ClusterFacts]) -> str:
    items = (_cluster(cluster, found.weakest) for found in chosen for cluster in stream_clusters(sql, found.id))
    return f"<section><h2>{title}</h2>{''.join(items)}</section>"


def _cluster(cluster: Cluster, weakest: float) -> str:
    """A long cluster shows its likeliest and its least likely members."""
    canonical, *others = cluster.members
    rows = [
        f'<tr><td class="number">{"" if member.probability is None else f"{member.probability:.2f}"}</td>'
        f'<td>{user_text(member.question)}</td><td class="quiet">{user_text(member.id)}</td></tr>'
        for member in (others if len(others) <= _MEMBERS else others[: _MEMBERS // 2] + others[-_MEMBERS // 2 :])
    ]
    if len(others) > _MEMBERS:
        rows.insert(
            _MEMBERS // 2, f'<tr><td></td><td class="quiet" colspan="2">and {len(others) - _MEMBERS:,} more</td></tr>'
        )
    return (
        f"<details><summary>{user_text(canonical.question)}"
        f"<small>Cluster {cluster.id} · {len(cluster.members):,} questions · "
        f"lowest probability {weakest:.2f} · canonical id {user_text(canonical.id)}</small></summary>"
        f"<table>{''.join(rows)}</table></details>"
    )


def _changes(sql: Connection, run: ClusterSummary) -> str:
    if not run.changes:
        return "<section><h2>Changes in the last run</h2><p>No cluster changed.</p></section>"
    kinds, rows = ", ".join(f"{count:,} {kind}" for kind, count in run.changes.items()), []
    for cluster_id, kind, moved in most_changed(sql, run.run, _CLUSTERS):
        _, question = canonical_question(sql, cluster_id) or ("", "")
        rows.append(
            f'<tr><td>{cluster_id}</td><td>{kind}</td><td class="number">{moved:,}</td>'
            f"<td>{user_text(question)}</td></tr>"
        )
    return (
        f"<section><h2>Changes in the last run</h2><p>Clusters: {kinds}. "
        "These changed most:</p><table><tr><th>Cluster</th><th>Change</th>"
        f'<th class="number">Questions</th><th>Canonical question</th></tr>{"".join(rows)}</table></section>'
    )
