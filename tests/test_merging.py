"""The merge rules, on drawn vectors and given probabilities."""

import itertools

import numpy as np
import pytest

from dupsearch.arrays import cosines, to_vectors
from dupsearch.clustering.candidates import Candidates
from dupsearch.clustering.merging import Merger
from dupsearch.clustering.nodes import Nodes
from dupsearch.clustering.rules import Rules


def merge(degrees, probabilities, crowding=0.0):
    """Texts lie on a circle. A pair that `probabilities` leaves out gets 0.2."""
    size, angles = len(degrees), np.radians(degrees)
    vectors = to_vectors(np.stack([np.cos(angles), np.sin(angles)], axis=1))
    first, second = np.array(list(itertools.combinations(range(size), 2))).T
    cosine = cosines(vectors, vectors, first, second)
    order = np.argsort(-cosine, kind="stable")[: (cosine >= 0.75).sum()]
    merger = Merger(
        vectors,
        Nodes(np.arange(size), [], np.arange(size), [], [], []),
        Candidates(first[order], second[order], cosine[order], np.zeros(len(order), bool), np.full(size, crowding)),
        Rules(0.5, 0.75),
        lambda a, b, advance: np.array(
            [probabilities.get(pair, 0.2) for pair in zip(a.tolist(), b.tolist(), strict=True)]
        ),
    )
    settled = []
    merger.run(settled.append)
    assert sum(settled) == len(order)
    return len(set(merger.groups.roots(np.arange(size)).tolist()))


@pytest.mark.parametrize(
    ("bridges", "groups"), [({(1, 2): 0.6}, 2), ({(1, 2): 0.6, (0, 3): 0.6}, 1), ({(1, 2): 0.95}, 1)]
)
def test_one_weak_link_never_joins_two_groups(bridges, groups):
    assert merge([0, 2, 30, 32], {(0, 1): 0.99, (2, 3): 0.99} | bridges) == groups


def test_a_chain_of_strong_links_breaks_where_its_ends_drift_apart():
    assert merge(list(range(0, 300, 20)), {(step, step + 1): 0.99 for step in range(14)}) >= 3


def test_groups_must_be_closer_where_texts_crowd():
    links = {(0, 1): 0.99, (2, 3): 0.99, (1, 2): 0.99}
    assert [merge([0, 8, 42, 50], links, crowding) for crowding in (0.3, 0.75)] == [1, 2]
