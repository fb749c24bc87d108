"""Keeps each text's nearest neighbours in the store, searching only where the archive has changed."""

from dataclasses import dataclass

import numpy as np

from dupsearch.arrays import Flags, Floats, Ints, ranks_within
from dupsearch.batching import overlapped
from dupsearch.clustering.rules import CROWD, CROWD_MARGIN, NEIGHBOURS, Rules
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Progress
from dupsearch.search.finder import Found, Searcher
from dupsearch.store.database import Database
from dupsearch.store.pairs import NeighbourLists, forget_neighbours, pair_codes, put_neighbours, read_neighbours
from dupsearch.store.texts import Texts

_BATCH = 8192


@dataclass(frozen=True)
class Candidates:
    """Pairs of text rows from nearest to farthest, in an order that does not depend on when the texts came."""

    first: Ints
    second: Ints
    cosines: Floats
    suspect: Flags
    """Pairs whose cosine may hide a difference. They are scored first, so that no third text can bridge them."""
    crowding: Floats
    """One for each text."""


class CandidateSearch:
    def __init__(self, database: Database, searcher: Searcher, matcher: Matcher, texts: Texts, rules: Rules) -> None:
        self._matcher = matcher
        self._database, self._searcher, self._texts, self._rules = database, searcher, texts, rules

    def run(self, progress: Progress) -> Candidates:
        """A text is searched when it is new, has lost a neighbour, or is near a new text."""
        texts, lists = self._texts, self._read()
        spoiled = np.union1d(
            lists.searched[texts.rows_of(lists.searched) < 0], lists.owners[texts.rows_of(lists.ids) < 0]
        )
        with self._database.write() as sql:
            forget_neighbours(sql, spoiled)
        new = np.flatnonzero(~np.isin(texts.ids, lists.searched))
        settled = np.isin(texts.ids, lists.searched) & ~np.isin(texts.ids, spoiled)
        searched_before = bool(settled.any())

        def search_new(rows: Ints) -> tuple[Ints, NeighbourLists]:
            near = self._search(rows, 3 * NEIGHBOURS, self._rules.floor).rows if searched_before else rows[:0]
            return near, self._lists(rows)

        with progress("Finding neighbours", len(new)) as advance:
            for rows, (near, found) in overlapped(search_new, self._batches(new)):
                disturbed = np.unique(near[settled[near]])
                settled[disturbed] = False
                self._save(found, outdated=texts.ids[disturbed])
                advance(len(rows))
        settled[new] = True
        again = np.flatnonzero(~settled)
        with progress("Updating neighbours", len(again)) as advance:
            for rows, found in overlapped(self._lists, self._batches(again)):
                self._save(found, outdated=rows[:0])
                advance(len(rows))
        return self._candidates(self._read() if len(new) or len(spoiled) else lists)

    def _read(self) -> NeighbourLists:
        with self._database.read() as sql:
            return read_neighbours(sql)

    def _search(self, rows: Ints, k: int, floor: float) -> Found:
        """The `k` nearest texts other than the text itself."""
        found = self._searcher.search(self._texts.vectors[rows], k + 1, floor, lambda ids: self._texts)
        others = np.flatnonzero(found.rows != rows[found.queries])
        others = others[ranks_within(found.queries[others]) < k]
        return Found(found.texts, found.queries[others], found.rows[others], found.cosines[others])

    def _batches(self, rows: Ints) -> list[Ints]:
        """A larger archive has more lists, and needs larger batches to read each list for as many queries at once."""
        size = min(8 * _BATCH, max(_BATCH, len(rows) // 64))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _lists(self, rows: Ints) -> NeighbourLists:
        found, ids = self._search(rows, NEIGHBOURS, self._rules.crowded), self._texts.ids
        close = found.cosines >= self._rules.floor
        counts = np.bincount(found.queries[close], minlength=len(rows))
        crowded = np.flatnonzero((np.bincount(found.queries, minlength=len(rows)) == NEIGHBOURS) & (counts > 0))
        sparse = self._rules.cohesion[0] - CROWD_MARGIN
        crowding = np.full(len(rows), sparse)
        if len(crowded):
            crowd = self._search(rows[crowded], CROWD, sparse)
            last = ranks_within(crowd.queries) == CROWD - 1
            crowding[crowded[crowd.queries[last]]] = crowd.cosines[last]
        sides = rows[found.queries[close]], found.rows[close]
        suspect = self._matcher.suspects(*([self._texts.texts[row] for row in side.tolist()] for side in sides))
        return NeighbourLists(ids[rows], crowding, counts, ids[found.rows[close]], found.cosines[close], suspect)

    def _save(self, found: NeighbourLists, outdated: Ints) -> None:
        with self._database.write() as sql:
            forget_neighbours(sql, outdated)
            put_neighbours(sql, found)

    def _candidates(self, lists: NeighbourLists) -> Candidates:
        texts = self._texts
        owners, others = texts.rows_of(lists.owners), texts.rows_of(lists.ids)
        once = np.unique(pair_codes(owners, others), return_index=True)[1]
        owners, others, cosines = owners[once], others[once], lists.cosines[once]
        in_order = texts.keys[owners] <= texts.keys[others]
        first, second = np.where(in_order, owners, others), np.where(in_order, others, owners)
        order = np.lexsort((texts.keys[second], texts.keys[first], -cosines))
        crowding = np.empty(len(texts.ids))
        crowding[texts.rows_of(lists.searched)] = lists.crowding
        return Candidates(first[order], second[order], cosines[order], lists.suspect[once][order], crowding)
