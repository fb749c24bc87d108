"""Nearest texts by exact cosine. FAISS proposes candidates, and the store's own vectors decide."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from dupsearch.arrays import Floats, Ints, Vectors, cosines, ranks_within, unit
from dupsearch.errors import StorageError
from dupsearch.hardware import free_gpu_bytes
from dupsearch.search.approximate import ApproximateIndex
from dupsearch.search.exact import ExactIndex
from dupsearch.search.index_file import FileRecord, IndexFile
from dupsearch.search.library import gpu_obstacle
from dupsearch.store.texts import TextCounts, Texts, stream_vectors, text_counts


@dataclass(frozen=True)
class Found:
    """One entry per neighbour, by query and then from nearest to farthest."""

    texts: Texts
    queries: Ints
    rows: Ints
    cosines: Floats


@dataclass(frozen=True)
class Searcher:
    """Searches one state of the archive."""

    indexes: Sequence[ExactIndex | ApproximateIndex]

    def search(self, vectors: Vectors, k: int, floor: float, load: Callable[[Ints], Texts]) -> Found:
        """Up to `k` neighbours with a cosine of `floor` or more. `load` fetches those of some ids that still exist."""
        proposals, directions = [], unit(vectors)
        for index in self.indexes:
            scores, ids = index.search(directions, k)
            likely = (ids >= 0) & (scores >= floor - index.error)
            proposals.append((np.nonzero(likely)[0], ids[likely]))
        queries, ids = map(np.concatenate, zip(*proposals, strict=True))
        texts = load(ids)
        rows = texts.rows_of(ids)
        queries, rows = queries[rows >= 0], rows[rows >= 0]
        exact = cosines(vectors, texts.vectors, queries, rows)
        order = np.flatnonzero(exact >= floor)
        order = order[np.lexsort((texts.keys[rows[order]], -exact[order], queries[order]))]
        order = order[ranks_within(queries[order]) < k]
        return Found(texts, queries[order], rows[order], exact[order])


class Finder:
    """Keeps the indexes warm between calls, and follows the store as it changes."""

    def __init__(self, file: IndexFile) -> None:
        self.file = file
        self._searcher: tuple[tuple[TextCounts, FileRecord | None, bool], Searcher] | None = None

    def searcher(self, sql: Connection, prefer_gpu: bool = False) -> Searcher:
        counts, record = text_counts(sql), self.file.record(sql)
        on_gpu = prefer_gpu and counts.live > self.file.exact_limit and gpu_obstacle() is None
        warm = self._searcher
        if warm is None or warm[0] != (counts, record, on_gpu):
            if on_gpu or counts.live <= self.file.exact_limit:
                searcher = Searcher([self._exact(sql, 0, on_gpu)])
            else:
                index, covered = self._open_file(sql, counts, record)
                dead = min(max(0, counts.removed - covered.removed), self.file.exact_limit)
                searcher = Searcher([ApproximateIndex(index, dead), self._exact(sql, covered.added)])
            warm = self._searcher = (counts, record, on_gpu), searcher
        return warm[1]

    def _open_file(self, sql: Connection, counts: TextCounts, record: FileRecord | None) -> tuple[Any, FileRecord]:
        behind = record is None or counts.added - record.added + counts.removed - record.removed > self.file.exact_limit
        index = None if behind else self.file.open(record)
        if index is None:
            with suppress(StorageError):  # on a read-only or full disk the index lives in memory
                record = self.file.refresh()
                index = self.file.open(record)
        if index is None or record is None or record.generation != counts.generation:
            return self.file.build(sql, None)
        return index, record

    def _exact(self, sql: Connection, after: int, on_gpu: bool = False) -> ExactIndex:
        parts = list(stream_vectors(sql, after)) or [(np.empty(0, np.int64), np.empty((0, 0), np.int8))]
        ids, vectors = map(np.concatenate, zip(*parts, strict=True))
        if not on_gpu:
            return ExactIndex(ids, vectors)
        # A third of the free memory: FAISS copies the index as it grows, and the networks need room too.
        return ExactIndex(ids, vectors, on_gpu, shard=max(1, free_gpu_bytes() // 3 // (4 * vectors.shape[1])))
