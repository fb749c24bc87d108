"""Hands cluster ids down from one run to the next, and says what changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dupsearch.results import Change
from dupsearch.store.clusters import StoredMember


@dataclass(frozen=True)
class Lineage:
    ids: list[int]
    """One for each cluster of this run."""
    successors: dict[int, int | None]
    """Every id that this run made or retired. A live or a dissolved cluster has no successor."""
    kinds: dict[int, str]
    """What happened to each cluster that changed."""


def inherit_ids(before: Mapping[str, StoredMember], clusters: Sequence[Sequence[str]], last_id: int) -> Lineage:
    """An id goes to the cluster with most of its members. Each cluster lists its canonical question first."""
    shared = Counter(
        (before[q].cluster_id, place) for place, cluster in enumerate(clusters) for q in cluster if q in before
    )
    canonicals = {member.cluster_id: member.canonical_id for member in before.values()}
    place_of = {question: place for place, cluster in enumerate(clusters) for question in cluster}
    inherited: dict[int, int] = {}
    heirs: defaultdict[int, list[int]] = defaultdict(list)
    sources: Counter[int] = Counter()
    kept: set[int] = set()
    for old, place in sorted(
        shared, key=lambda pair: (-shared[pair], place_of.get(canonicals[pair[0]]) != pair[1], pair)
    ):
        heirs[old].append(place)
        sources[place] += 1
        if place not in inherited and old not in kept:
            inherited[place] = old
            kept.add(old)
    fresh = iter(range(last_id + 1, last_id + 1 + len(clusters)))
    ids = [inherited.get(place) or next(fresh) for place in range(len(clusters))]

    old_sizes = Counter(member.cluster_id for member in before.values())
    kinds = {old: "dissolved" for old in canonicals if old not in heirs}
    for place, (cluster_id, cluster) in enumerate(zip(ids, clusters, strict=True)):
        stayed = shared[cluster_id, place]
        tests = {
            "new": not sources[place],
            "merged": sources[place] > 1,
            "split": place not in inherited or len(heirs[cluster_id]) > 1,
            "grown": len(cluster) > stayed,
            "shrunk": old_sizes[cluster_id] > stayed,
            "canonical": canonicals.get(cluster_id) != cluster[0],
        }
        if kind := next((kind for kind, holds in tests.items() if holds), None):
            kinds[cluster_id] = kind
    successors: dict[int, int | None] = {cluster_id: None for cluster_id in ids if cluster_id > last_id}
    successors |= {old: ids[heirs[old][0]] for old in canonicals.keys() - kept if heirs.get(old)}
    return Lineage(ids, successors, kinds)


def list_changes(
    run: int, before: Mapping[str, StoredMember], after: Mapping[str, StoredMember], kinds: Mapping[int, str]
) -> list[Change]:
    """A row for each question whose cluster or canonical question is not what it was."""
    changes = []
    for question, now in after.items():
        was = before.get(question)
        if was is None or (was.cluster_id, was.canonical_id) != (now.cluster_id, now.canonical_id):
            changes.append(
                Change(
                    run,
                    kinds[now.cluster_id],
                    now.cluster_id,
                    question,
                    now.canonical_id,
                    was.cluster_id if was else None,
                )
            )
    for question in sorted(before.keys() - after.keys()):
        old = before[question].cluster_id
        changes.append(
            Change(run, "dissolved" if kinds.get(old) == "dissolved" else "shrunk", None, question, None, old)
        )
    return changes
