"""Groups of nodes that know their mean direction and the links that made them."""

from typing import NamedTuple

import numpy as np

from dupsearch.arrays import Floats, Ints, Vectors, unit
from dupsearch.clustering.partition import Partition

_BLOCK = 8192


class Link(NamedTuple):
    first: int
    second: int
    probability: float | None
    """None for a person's mark."""


class Groups(Partition):
    def __init__(self, vectors: Vectors, text_rows: Ints, crowding: Floats) -> None:
        super().__init__(len(text_rows))
        self._vectors, self._text_rows = vectors, text_rows
        self.crowding = crowding[text_rows]
        """The sum over each group."""
        self.links: list[Link] = []
        """A spanning tree of each group."""
        # Only a group of two or more needs a row for its vectors' sum, and untouched rows take no memory.
        self._sums = np.zeros((len(text_rows) // 2 + 1, vectors.shape[1]), np.float32)
        self._slots = np.full(len(text_rows), -1)
        self._slots_used = 0

    def join(self, link: Link) -> None:
        host, guest = self.unite(link.first, link.second)
        if host == guest:
            return
        total = self._sum(host) + self._sum(guest)
        if self._slots[host] < 0:
            self._slots[host], self._slots_used = self._slots_used, self._slots_used + 1
        self._sums[self._slots[host]] = total
        self.crowding[host] += self.crowding[guest]
        self.links.append(link)

    def mean_cosines(self, first: Ints, second: Ints) -> Floats:
        """The mean cosine over all pairs across two groups."""
        return self._dots(first, second, whole_first=True) / (self.sizes[first] * self.sizes[second])

    def centrality(self, nodes: Ints) -> Floats:
        """Each node's mean cosine to its group, rounded so that a tie stays a tie."""
        roots = self.roots(nodes)
        return (self._dots(nodes, roots, whole_first=False) / self.sizes[roots]).round(4)

    def _dots(self, first: Ints, second: Ints, whole_first: bool) -> Floats:
        result = np.empty(len(first))
        for start in range(0, len(first), _BLOCK):
            part = slice(start, start + _BLOCK)
            left = self._group_sums(first[part]) if whole_first else self._directions(first[part])
            result[part] = np.einsum("ij,ij->i", left, self._group_sums(second[part]))
        return result

    def _directions(self, nodes: Ints) -> Floats:
        return unit(self._vectors[self._text_rows[nodes]])

    def _group_sums(self, roots: Ints) -> Floats:
        sums, alone = self._sums[self._slots[roots]], self._slots[roots] < 0
        sums[alone] = self._directions(roots[alone])
        return sums

    def _sum(self, root: int) -> Floats:
        if (slot := self._slots.item(root)) >= 0:
            return self._sums[slot]
        vector = self._vectors[self._text_rows.item(root)].astype(np.float32)
        return vector / max(1, np.sqrt(vector @ vector))
