"""Approximate search for large archives: an inverted file of 2-bit-a-dimension codes.

Past a few hundred thousand texts, neither the size of a list nor the number of lists that a query reads grows.
So a query's work stays level, and a whole archive's is linear.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection

from dupsearch.arrays import Floats, Ints, Vectors, unit
from dupsearch.search.library import load_faiss, threads_for
from dupsearch.store.texts import sample_vectors

_TRAINING_PER_LIST = 40
_LIST_SIZE, _MOST_PROBES = 200, 68
_FLAT_LISTS = 2048
"""Beyond this many lists, their centres get an inverted file of their own."""
_FILING, _SEARCHING = (8, 4), (24, 1)
"""There, the cells read and the candidates checked for each result. Filing a text needs its one best list."""
_CODEBOOK_SAMPLE = 40_000
_BULK_QUERIES = 16
"""A process that has asked this many gets the faster layout."""


class ApproximateIndex:
    error = 0.2
    """How far below the true cosine a score may fall."""

    def __init__(self, index: Any) -> None:
        self._index, self._answered = index, 0
        index.nprobe = min(index.nlist, _MOST_PROBES, math.ceil(2.1 * math.sqrt(index.nlist)))
        if hasattr(centres := load_faiss().downcast_index(index.quantizer), "k_factor"):
            load_faiss().downcast_index(centres.base_index).nprobe, centres.k_factor = _SEARCHING

    def search(self, queries: Floats, k: int, spare: int = 0) -> tuple[Floats, Ints]:
        """Scores and text ids of enough candidates to hold each query's `k` best."""
        return self._search(queries, k + min(2 * k + 8, max(48, k // 4)) + spare)

    def _search(self, queries: Floats, depth: int) -> tuple[Floats, Ints]:
        self._answered += len(queries)
        with threads_for(len(queries)):
            return (self._fast_scan if self._answered >= _BULK_QUERIES else self._index).search(queries, depth)

    @cached_property
    def _fast_scan(self) -> Any:
        """The same codes laid out for SIMD. This reads them all, where the mapped file is read only as probed."""
        index = load_faiss().IndexIVFPQFastScan(self._index)
        index.nprobe = self._index.nprobe
        return index


def empty_index(centres: Any, lists: int, codebook: Floats) -> Any:
    faiss = load_faiss()
    index = faiss.IndexIVFPQ(centres, centres.d, lists, centres.d // 2, 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(codebook, index.pq.centroids)
    index.by_residual, index.is_trained = False, True
    return index


def train_index(sql: Connection, size: int) -> Any:
    """An empty FAISS index fitted to an archive of `size` texts. The same texts always give the same one."""
    faiss = load_faiss()
    lists = 2 ** max(0, round(math.log2(min(3 * math.sqrt(size), size / 80))))
    lists = max(min(lists, _FLAT_LISTS), size // _LIST_SIZE)
    sample = sample_vectors(sql, _TRAINING_PER_LIST * lists)
    dimensions = sample.shape[1]
    if lists <= _FLAT_LISTS:
        centres = faiss.IndexFlatIP(dimensions)
        centres.add(_means(unit(sample), lists))
    else:
        centres = _nested_centres(sample, lists)
    codes = faiss.ProductQuantizer(dimensions, dimensions // 2, 4)
    codes.cp.min_points_per_centroid = 1
    codes.train(unit(sample[:_CODEBOOK_SAMPLE]))
    return empty_index(centres, centres.ntotal, faiss.vector_to_array(codes.centroids))


def _nested_centres(sample: Vectors, lists: int) -> Any:
    """Topics first, then lists within each. So lists with near numbers have near texts, which shards rely on."""
    faiss, count, dimensions = load_faiss(), math.isqrt(lists), sample.shape[1]
    topics = _means(unit(sample[: 2 * _TRAINING_PER_LIST * count]), count)
    blocks = np.array_split(sample, 1 + len(sample) // _CODEBOOK_SAMPLE)
    homes = np.concatenate([(unit(block) @ topics.T).argmax(axis=1) for block in blocks])
    members = (unit(sample[homes == topic]) for topic in np.unique(homes))
    means = np.vstack([_means(rows, max(1, round(len(rows) / _TRAINING_PER_LIST))) for rows in members])
    centres = faiss.index_factory(dimensions, f"IVF{count},PQ{dimensions // 2}x4fs,RFlat", faiss.METRIC_INNER_PRODUCT)
    cells = faiss.downcast_index(centres.base_index)
    cells.cp.min_points_per_centroid = cells.pq.cp.min_points_per_centroid = 1
    cells.nprobe, centres.k_factor = _FILING
    centres.train(means)
    centres.add(means)
    return centres


def _means(rows: Floats, count: int) -> Floats:
    means = load_faiss().Kmeans(rows.shape[1], count, niter=8, spherical=True, min_points_per_centroid=1)
    means.train(rows)
    return means.centroids
