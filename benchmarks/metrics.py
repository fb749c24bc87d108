"""Measures of pairs and of clusters."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from dupsearch import Archive
from dupsearch.arrays import Flags, Ints
from dupsearch.learning.metrics import Scores


def f1(labels: Flags, found: Flags) -> float:
    return Scores.of(labels, found * 1.0).f1 or 0.0


def pairs_within(groups: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())


def same_membership(first: Ints, second: Ints) -> float:
    """The share of questions whose cluster has exactly the same members in both labellings."""
    _, kinds, shared = np.unique(np.stack([first, second], axis=1), axis=0, return_inverse=True, return_counts=True)
    return float(((shared[kinds] == np.bincount(first)[first]) & (shared[kinds] == np.bincount(second)[second])).mean())


def components(size: int, pairs: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = pairs.reshape(-1, 2).astype(np.int64).T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), shape=(size, size)), directed=False)[
        1
    ]


def cluster_labels(archive: Archive, size: int) -> Ints:
    """For questions with the ids 0 to `size`: the lowest id in each one's cluster, or its own."""
    labels = np.arange(size)
    for cluster in archive.clusters():
        members = [int(member.id) for member in cluster.members]
        labels[members] = min(members)
    return labels
