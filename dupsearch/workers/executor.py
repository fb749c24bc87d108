"""The executor behind `--scheduler`."""

from typing import Any

from dupsearch.runtime.folder import ModelFolder
from dupsearch.workers.pool import Pool
from dupsearch.workers.remote_matcher import RemoteMatcher
from dupsearch.workers.sharded_index import ShardedIndex


class DaskExecutor:
    def __init__(self, device: str, scheduler: str) -> None:
        self._device, self._pool = device, Pool(scheduler)

    def matcher(self, model: ModelFolder) -> RemoteMatcher:
        return RemoteMatcher(model, self._device, self._pool)

    def index(self, faiss_index: Any) -> ShardedIndex:
        return ShardedIndex(faiss_index, self._pool)

    def close(self) -> None:
        self._pool.close()
