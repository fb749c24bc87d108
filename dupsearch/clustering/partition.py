"""Disjoint sets of nodes, some of which must stay apart."""

from collections import defaultdict

import numpy as np

from dupsearch.arrays import Flags, Ints


class Partition:
    """A set is named by its root node."""

    def __init__(self, size: int) -> None:
        self._parents = np.arange(size)
        self.sizes = np.ones(size, np.int64)
        self._rivals: defaultdict[int, set[int]] = defaultdict(set)

    def root(self, node: int) -> int:
        while (parent := self._parents.item(node)) != node:
            node = parent
        return node

    def roots(self, nodes: Ints) -> Ints:
        while not np.array_equal(parents := self._parents[nodes], nodes):
            nodes = parents
        return nodes

    def keep_apart(self, first: int, second: int) -> None:
        self._rivals[self.root(first)].add(second)
        self._rivals[self.root(second)].add(first)

    def may_unite(self, first: int, second: int) -> bool:
        host, guest = self._host_and_guest(first, second)
        return host == guest or all(self.root(rival) != host for rival in self._rivals.get(guest, ()))

    def may_unite_roots(self, first: Ints, second: Ints) -> Flags:
        contested = np.fromiter(self._rivals, np.int64)
        allowed = ~(np.isin(first, contested) & np.isin(second, contested))
        for at in np.flatnonzero(~allowed).tolist():
            allowed[at] = self.may_unite(first.item(at), second.item(at))
        return allowed

    def unite(self, first: int, second: int) -> tuple[int, int]:
        """Return the root of the whole, and the root that it absorbed. They are equal if nothing changed."""
        host, guest = self._host_and_guest(first, second)
        if host != guest:
            self._parents[guest] = host
            self.sizes[host] += self.sizes[guest]
            if guest in self._rivals:
                self._rivals[host] |= self._rivals.pop(guest)
        return host, guest

    def _host_and_guest(self, first: int, second: int) -> tuple[int, int]:
        first, second = self.root(first), self.root(second)
        return (second, first) if self.sizes.item(first) < self.sizes.item(second) else (first, second)
