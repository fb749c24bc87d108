"""Grows groups in rounds. In each, every group offers its nearest untried candidate, and only those are scored.

The result depends on the candidates and the matcher alone, so a run on stored scores equals a run from scratch.
"""

from collections.abc import Callable

import numpy as np

from dupsearch.arrays import Flags, Floats, Ints, Vectors
from dupsearch.clustering.candidates import Candidates
from dupsearch.clustering.groups import Groups, Link
from dupsearch.clustering.nodes import Nodes
from dupsearch.clustering.partition import Partition
from dupsearch.clustering.rules import CROWD_MARGIN, LOOK_ALIKE, PATIENCE, REFUTED, STRONG, Rules
from dupsearch.progress import Advance
from dupsearch.store.pairs import pair_codes

Score = Callable[[Ints, Ints, Advance], Floats]


class Merger:
    def __init__(self, vectors: Vectors, nodes: Nodes, candidates: Candidates, rules: Rules, score: Score) -> None:
        self.groups = Groups(vectors, nodes.text_rows, candidates.crowding)
        self.best = np.zeros(len(nodes.text_rows))
        """Each node's highest probability among the pairs that were tried."""
        self._nodes, self._candidates, self._rules, self._score = nodes, candidates, rules, score
        self._ruled = Partition(len(nodes.text_rows))
        """The groups as they will be once the marks join them. A mark comes last, or it would blur a group's mean."""
        self._weak = np.empty(0, np.int64)
        """Candidates that passed, but wait for a second link between their two groups."""
        self._failed = np.empty(0, np.int64)

    def run(self, advance: Advance) -> None:
        """`advance` counts candidates as they are settled."""
        self._apply_certainties()
        total, reported, scored = len(self._candidates.first), 0, 0

        def report(more_scored: int) -> None:
            nonlocal reported, scored
            scored += more_scored
            done = min(total, max(reported, total - len(untried) + scored))
            advance(done - reported)
            reported = done

        untried = np.arange(total)
        self._judge(np.flatnonzero(self._candidates.suspect), report)
        while len(untried):
            untried, scored = self._round(untried, report), 0
            report(0)
        for first, second in self._nodes.together:
            self.groups.join(Link(first, second, None))

    def _apply_certainties(self) -> None:
        for first, second in self._nodes.apart:
            self._ruled.keep_apart(first, second)
        for first, second in self._nodes.together:
            self._ruled.unite(first, second)
        for identical in self._nodes.identical:
            leaders: list[int] = []
            for node in identical:
                if not any(self._join(Link(leader, node, 1.0)) for leader in leaders):
                    leaders.append(node)

    def _join(self, link: Link) -> bool:
        allowed = self._ruled.may_unite(link.first, link.second) and self.groups.may_unite(link.first, link.second)
        if allowed:
            self._ruled.unite(link.first, link.second)
            self.groups.join(link)
        return allowed

    def _judge(self, pairs: Ints, report: Advance) -> Floats:
        """Score candidates. Two texts that look alike and clearly differ never share a group."""
        candidates = self._candidates
        first, second = candidates.first[pairs], candidates.second[pairs]
        probability = self._score(first, second, report)
        np.maximum.at(self.best, np.concatenate([first, second]), np.tile(probability, 2))
        alike = candidates.suspect[pairs] | (candidates.cosines[pairs] >= LOOK_ALIKE)
        for at in np.flatnonzero(alike & (probability < min(REFUTED, self._rules.threshold))):
            self.groups.keep_apart(first.item(at), second.item(at))
        return probability

    def _round(self, untried: Ints, report: Advance) -> Ints:
        """Try one candidate for each group, and return those that are still open."""
        left, right = self._sides(untried)
        across = left != right
        untried, left, right = untried[across], left[across], right[across]
        offers = np.unique(np.unique(np.stack([left, right], axis=1).ravel(), return_index=True)[1] // 2)
        cohesive = self._cohesive(left[offers], right[offers], self._candidates.cosines[untried[offers]])
        cohesive &= self._allowed(left[offers], right[offers])
        refused = pair_codes(left[offers[~cohesive]], right[offers[~cohesive]])
        still_open = ~np.isin(pair_codes(left, right), refused)
        offers = offers[cohesive]
        still_open[offers] = self._settle(untried[offers], report)
        return untried[still_open]

    def _sides(self, pairs: Ints) -> tuple[Ints, Ints]:
        return self.groups.roots(self._candidates.first[pairs]), self.groups.roots(self._candidates.second[pairs])

    def _allowed(self, left: Ints, right: Ints) -> Flags:
        """Two groups stop trying once something keeps them apart, or enough of their pairs have failed."""
        tried, failures = np.unique(pair_codes(*self._sides(self._failed)), return_counts=True)
        permitted = self.groups.may_unite_roots(left, right)
        permitted &= self._ruled.may_unite_roots(self._ruled.roots(left), self._ruled.roots(right))
        return permitted & ~np.isin(pair_codes(left, right), tried[failures >= PATIENCE])

    def _cohesive(self, left: Ints, right: Ints, cosines: Floats) -> Flags:
        """Where topics crowd together, two groups must be closer to each other than to that crowd."""
        groups = self.groups
        sizes = groups.sizes[left] + groups.sizes[right]
        mean, larger = cosines.astype(np.float64), sizes > 2
        mean[larger] = groups.mean_cosines(left[larger], right[larger])
        crowding = (groups.crowding[left] + groups.crowding[right]) / sizes
        return mean >= (crowding + CROWD_MARGIN).clip(*self._rules.cohesion)

    def _settle(self, pairs: Ints, report: Advance) -> Flags:
        """Score the pairs and merge those that pass. Return which have to wait for the next round."""
        groups, first, second = self.groups, self._candidates.first[pairs], self._candidates.second[pairs]
        probability = self._judge(pairs, report)
        passed = probability >= self._rules.threshold
        left, right = self._sides(pairs)
        between_groups = np.minimum(groups.sizes[left], groups.sizes[right]) > 1
        self._failed = np.concatenate([self._failed, pairs[between_groups & ~passed]])
        weak = between_groups & passed & (probability < STRONG)
        weak &= ~np.isin(pair_codes(left, right), pair_codes(*self._sides(self._weak)))
        self._weak = np.concatenate([self._weak, pairs[weak]])

        waiting = np.zeros(len(pairs), bool)
        merges = np.flatnonzero(passed & ~weak)
        waiting[merges] = ~self._admit(left[merges], right[merges])
        for at in merges[~waiting[merges]].tolist():
            self._join(Link(first.item(at), second.item(at), probability.item(at)))
        return waiting

    def _admit(self, left: Ints, right: Ints) -> Flags:
        """Cohesion was judged on the groups as they were, so after its first guest a group grows by half at most."""
        room: dict[int, int] = {}
        admitted = []
        sizes = self.groups.sizes
        for host, guest, host_size, guest_size in zip(
            *(x.tolist() for x in (left, right, sizes[left], sizes[right])), strict=True
        ):
            if host_size < guest_size:
                host, guest, host_size, guest_size = guest, host, guest_size, host_size
            admitted.append(guest not in room and room.get(host, guest_size) >= guest_size)
            if admitted[-1]:
                room[host], room[guest] = room.get(host, host_size // 2) - guest_size, 0
        return np.array(admitted, bool)
