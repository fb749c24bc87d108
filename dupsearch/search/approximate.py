"""Approximate search for large archives: an inverted file of 2-bit-a-dimension codes."""

import math
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from dupsearch.arrays import Floats, Ints, unit
from dupsearch.search.library import load_faiss
from dupsearch.store.texts import sample_vectors

_TRAINING_PER_LIST = 40
_BULK_QUERIES = 16


class ApproximateIndex:
    error = 0.2
    """How far below the true cosine a score may fall."""

    def __init__(self, index: Any) -> None:
        self._index = index
        index.nprobe = math.ceil(2.1 * math.sqrt(index.nlist))

    def search(self, queries: Floats, k: int, spare: int = 0) -> tuple[Floats, Ints]:
        """Scores and text ids of enough candidates to hold each query's `k` best."""
        index = self._fast_scan if len(queries) >= _BULK_QUERIES else self._index
        scores, ids = index.search(queries, k + min(2 * k + 8, max(48, k // 4)) + spare)
        return scores, ids

    @cached_property
    def _fast_scan(self) -> Any:
        """The same codes laid out for SIMD. This reads them all, where the mapped file is read only as probed."""
        index = load_faiss().IndexIVFPQFastScan(self._index)
        index.nprobe = self._index.nprobe
        return index


def train_index(sql: Connection, size: int) -> Any:
    """An empty FAISS index fitted to an archive of `size` texts. The same texts always give the same one."""
    faiss = load_faiss()
    lists = 2 ** max(0, round(math.log2(min(3 * math.sqrt(size), size / 80))))
    sample = unit(sample_vectors(sql, _TRAINING_PER_LIST * lists))
    dimensions = sample.shape[1]
    index = faiss.index_factory(dimensions, f"IVF{lists},PQ{dimensions // 2}x4np", faiss.METRIC_INNER_PRODUCT)
    index.by_residual = False
    index.cp.niter = 8
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
    index.train(sample)
    return index
