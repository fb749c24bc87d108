"""Nearest texts by exact cosine. FAISS proposes candidates, and the store's own vectors decide."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from dupsearch.arrays import Floats, Ints, Vectors, cosines, ranks_within, unit
from dupsearch.errors import BusyError, StorageError
from dupsearch.hardware import free_gpu_bytes
from dupsearch.search.approximate import ApproximateIndex
from dupsearch.search.exact import ExactIndex
from dupsearch.search.index_file import FileRecord, IndexFile
from dupsearch.search.library import gpu_obstacle
from dupsearch.store.texts import TextCounts, Texts, stream_vectors, text_counts

_STAND_IN_TEXTS = 400_000
"""Up to this many texts are searched exactly, so that a query need not wait while the file is rebuilt."""


class _Rebuilding(Exception):
    pass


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
    dead: int = 0
    """How many of their entries belong to texts that have been removed."""

    def search(self, vectors: Vectors, k: int, floor: float, load: Callable[[Ints], Texts]) -> Found:
        """Up to `k` neighbours with a cosine of `floor` or more. `load` fetches those of some ids that still exist."""
        proposals, directions = [], unit(vectors)
        for index in self.indexes:
            scores, ids = index.search(directions, k, self.dead)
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


@dataclass(frozen=True)
class _Warm:
    counts: TextCounts
    record: FileRecord | None
    on_gpu: bool
    base: ApproximateIndex | None
    covered: FileRecord | None
    """What `base` holds. Newer texts are in `tail`."""
    tail: ExactIndex

    @property
    def searcher(self) -> Searcher:
        dead = self.counts.removed - self.covered.removed if self.covered else 0
        return Searcher([self.tail] if self.base is None else [self.base, self.tail], max(0, dead))


class Finder:
    """Keeps the indexes warm between calls, and follows the store as it changes."""

    def __init__(self, file: IndexFile, wrap: Callable[[Any], ApproximateIndex] = ApproximateIndex) -> None:
        self.file, self._wrap = file, wrap
        self._warm: _Warm | None = None

    def searcher(self, sql: Connection, prefer_gpu: bool = False) -> Searcher:
        counts, record = text_counts(sql), self.file.record(sql)
        on_gpu = prefer_gpu and counts.live > self.file.exact_limit and gpu_obstacle() is None
        warm = self._warm
        if warm is None or (warm.counts, warm.record, warm.on_gpu) != (counts, record, on_gpu):
            warm = self._warm = self._follow(sql, warm, counts, record, on_gpu)
        return warm.searcher

    def _follow(
        self, sql: Connection, warm: _Warm | None, counts: TextCounts, record: FileRecord | None, on_gpu: bool
    ) -> _Warm:
        """Reuse what still holds, so that a new question costs the next query little."""
        if warm and (warm.counts.generation, warm.on_gpu) != (counts.generation, on_gpu):
            warm = None
        base, covered = None, None
        if not on_gpu and counts.live > self.file.exact_limit:
            if (
                warm
                and warm.covered
                and record in (warm.record, warm.covered)
                and self._near(warm.covered, counts, _STAND_IN_TEXTS)
            ):
                base, covered = warm.base, warm.covered
            else:
                with suppress(_Rebuilding):
                    index, covered = self._open_file(sql, counts, record)
                    base = self._wrap(index)
        grown = warm and warm.counts.removed == counts.removed and warm.counts.added <= counts.added
        after, parts = covered.added if covered else 0, []
        if warm and grown and warm.covered == covered:
            after, parts = max(after, warm.counts.added), [(warm.tail.ids, warm.tail.vectors)]
        parts += stream_vectors(sql, after)
        return _Warm(counts, record, on_gpu, base, covered, _exact([part for part in parts if len(part[0])], on_gpu))

    def _near(self, record: FileRecord, counts: TextCounts, newer: int) -> bool:
        return counts.added - record.added <= newer and counts.removed - record.removed <= self.file.exact_limit

    def _open_file(self, sql: Connection, counts: TextCounts, record: FileRecord | None) -> tuple[Any, FileRecord]:
        index = self.file.open(record) if record and self._near(record, counts, self.file.exact_limit) else None
        if index is None:
            try:
                record = self.file.refresh(wait=counts.live > _STAND_IN_TEXTS)
                index = self.file.open(record)
            except StorageError:  # on a read-only or full disk the index lives in memory
                pass
            except BusyError:
                if counts.live > _STAND_IN_TEXTS:
                    raise
                raise _Rebuilding from None
        if index is None or record is None or record.generation != counts.generation:
            return self.file.build(sql, None)
        return index, record


def _exact(parts: list[tuple[Ints, Vectors]], on_gpu: bool) -> ExactIndex:
    if not parts:
        return ExactIndex(np.empty(0, np.int64), np.empty((0, 0), np.int8))
    ids, vectors = map(np.concatenate, zip(*parts, strict=True))
    if not on_gpu:
        return ExactIndex(ids, vectors)
    # A third of the free memory: FAISS copies the index as it grows, and the networks need room too.
    return ExactIndex(ids, vectors, on_gpu, shard=max(1, free_gpu_bytes() // 3 // (4 * vectors.shape[1])))
