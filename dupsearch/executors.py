"""Where the heavy steps run: in this process, or on a Dask cluster."""

from typing import Any, Protocol

from dupsearch.extras import require_extra
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder
from dupsearch.search.approximate import ApproximateIndex


class Executor(Protocol):
    def matcher(self, model: ModelFolder) -> Matcher: ...

    def index(self, faiss_index: Any) -> ApproximateIndex: ...

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, device: str) -> None:
        self._device = device

    def matcher(self, model: ModelFolder) -> Matcher:
        return Matcher(model, self._device)

    def index(self, faiss_index: Any) -> ApproximateIndex:
        return ApproximateIndex(faiss_index)

    def close(self) -> None:
        pass


def open_executor(device: str, scheduler: str | None) -> Executor:
    if not scheduler:
        return LocalExecutor(device)
    require_extra("distributed")
    from dupsearch.workers.executor import DaskExecutor

    return DaskExecutor(device, scheduler)
