"""The approximate index, dealt out to the workers by lists. A query visits only the shards that hold its lists."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from dupsearch.arrays import Floats, Ints
from dupsearch.search.approximate import ApproximateIndex
from dupsearch.search.library import load_faiss
from dupsearch.workers import tasks
from dupsearch.workers.pool import Pool, Resident, Task

SHARD_TEXTS = 1_000_000
"""About 100 MB of codes."""


class ShardedIndex(ApproximateIndex):
    """It reads the same lists as one machine would, so it finds the same neighbours."""

    def __init__(self, index: Any, pool: Pool) -> None:
        super().__init__(index)
        self._pool = pool
        self._centres = Resident(lambda: tasks.Centres(load_faiss().serialize_index(index.quantizer)))
        self._sizes = np.array([index.invlists.list_size(number) for number in range(index.nlist)])
        count = pool.workers * -(-index.ntotal // (SHARD_TEXTS * pool.workers))
        cuts = np.searchsorted(self._sizes.cumsum(), np.arange(1, count) * index.ntotal / count) + 1
        self._shards = {
            (start, end): Resident(partial(self._read_shard, start, end), place)
            for place, (start, end) in enumerate(pairwise(np.unique([0, *cuts, index.nlist]).tolist()))
        }

    def _search(self, queries: Floats, depth: int) -> tuple[Floats, Ints]:
        pieces = np.array_split(queries, min(self._pool.threads, max(1, len(queries))))
        probes = self._index.nprobe
        lists = np.vstack(self._pool.run([(tasks.nearest_lists, self._centres, (piece, probes)) for piece in pieces]))
        visits: list[tuple[Ints, Task]] = []
        for (start, end), shard in self._shards.items():
            own = np.where((lists >= start) & (lists < end), lists - start, -1)
            visitors = np.flatnonzero((own >= 0).any(axis=1))
            for rows in filter(len, np.array_split(visitors, max(1, self._pool.threads // len(self._shards)))):
                visits.append((rows, (tasks.search_shard, shard, (queries[rows], own[rows], depth))))
        scores, ids = np.full((len(queries), depth), -np.inf, np.float32), np.full((len(queries), depth), -1)
        for (rows, _), (more_scores, more_ids) in zip(
            visits, self._pool.run([task for _, task in visits]), strict=True
        ):
            both_scores, both_ids = np.hstack([scores[rows], more_scores]), np.hstack([ids[rows], more_ids])
            best = np.argsort(-both_scores, axis=1, kind="stable")[:, :depth]
            scores[rows], ids[rows] = np.take_along_axis(both_scores, best, 1), np.take_along_axis(both_ids, best, 1)
        return scores, ids

    def _read_shard(self, start: int, end: int) -> tasks.Shard:
        """From the mapped file, so the driver holds one shard at a time."""
        from faiss.contrib.inspect_tools import get_invlist

        ids, codes = zip(*(get_invlist(self._index.invlists, number) for number in range(start, end)), strict=True)
        codebook = load_faiss().vector_to_array(self._index.pq.centroids)
        return tasks.Shard(codebook, self._sizes[start:end], np.vstack(codes), np.concatenate(ids))
