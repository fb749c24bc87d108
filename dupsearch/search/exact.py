"""Exact search, on a CPU or a GPU."""

import sys
import threading
from functools import cache
from typing import Any

import numpy as np

from dupsearch.arrays import Floats, Ints, Vectors, unit
from dupsearch.search.library import load_faiss, threads_for

_ADD_BLOCK = 1_000_000
_GPU_TURN = threading.Lock()  # FAISS on a GPU is not thread-safe, even for search


class ExactIndex:
    error = 0.001
    """How far below the true cosine a score may fall."""

    def __init__(self, ids: Ints, vectors: Vectors, on_gpu: bool = False, shard: int = sys.maxsize) -> None:
        """At most `shard` vectors are in FAISS at a time. An archive larger than that passes through in turns."""
        self.ids, self.vectors, self._on_gpu, self._shard = ids, vectors, on_gpu, shard
        self._loaded: dict[int, Any] = {}
        self._turn = _GPU_TURN if on_gpu else threading.Lock()

    def search(self, queries: Floats, k: int, spare: int = 0) -> tuple[Floats, Ints]:
        """Scores and text ids of each query's `k` best in every shard."""
        scores, ids = [np.empty((len(queries), 0), np.float32)], [np.empty((len(queries), 0), np.int64)]
        with self._turn, threads_for(len(queries)):
            for start in range(0, len(self.ids), self._shard):
                index = self._load(start)
                found, rows = index.search(queries, min(k + 4 + spare, index.ntotal))
                scores.append(found)
                ids.append(self.ids[start + rows])
        return np.hstack(scores), np.hstack(ids)

    def _load(self, start: int) -> Any:
        if start not in self._loaded:
            self._loaded.clear()
            faiss, dimensions = load_faiss(), self.vectors.shape[1]
            index = (
                faiss.GpuIndexFlatIP(_gpu_resources(), dimensions) if self._on_gpu else faiss.IndexFlatIP(dimensions)
            )
            shard = self.vectors[start:][: self._shard]
            for block in range(0, len(shard), _ADD_BLOCK):
                index.add(unit(shard[block : block + _ADD_BLOCK]))
            self._loaded[start] = index
        return self._loaded[start]


@cache
def _gpu_resources() -> Any:
    return load_faiss().StandardGpuResources()
