"""The CPU runtime: ONNX Runtime in int8, with one single-threaded call per core."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from dupsearch.arrays import Floats
from dupsearch.errors import ModelError
from dupsearch.hardware import usable_cores
from dupsearch.runtime.batches import Batch
from dupsearch.runtime.folder import ModelFolder

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library loads

import onnxruntime


class OnnxBackend:
    batch_tokens = 512
    """Keeps a batch's activations in the core's cache."""

    def __init__(self, model: ModelFolder, threads: int | None = None) -> None:
        self._session = cache(lambda network: _load(model.path / f"{network}.onnx"))
        self._pool = ThreadPoolExecutor(threads or usable_cores())

    def run(self, network: str, batches: Sequence[Batch]) -> Iterator[Floats]:
        session = self._session(network)
        return self._pool.map(lambda batch: session.run(None, {"ids": batch.ids, "types": batch.types})[0], batches)


def _load(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # The graph is fused already, and the optimiser would swap its layer norms for a slower kernel.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"Cannot load {path}: {error}") from error
