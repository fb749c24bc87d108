"""Texts in, embeddings or logits out, on either runtime."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from dupsearch.arrays import Floats
from dupsearch.hardware import Device
from dupsearch.runtime.batches import Batch, Batcher
from dupsearch.runtime.folder import ModelFolder

MIN_CHUNK = 1024


class Backend(Protocol):
    batch_tokens: int

    def run(self, network: str, batches: Sequence[Batch]) -> Iterator[Floats]:
        """Yield the output of the `encoder` or the `reranker` for each batch, in order."""


def open_backend(model: ModelFolder, device: Device, threads: int | None = None) -> Backend:
    if device == "cuda":
        from dupsearch.runtime.torch_backend import TorchBackend

        return TorchBackend(model)
    from dupsearch.runtime.onnx_backend import OnnxBackend

    return OnnxBackend(model, threads)


class Networks:
    def __init__(self, model: ModelFolder, backend: Backend) -> None:
        self._backend = backend
        self._dimensions = model.dimensions
        self._batcher = self._pair_batcher = Batcher(model.tokenizer("encoder"), model.window, model.prompt)
        if model.prompt or model.tokenizer("reranker") != model.tokenizer("encoder"):
            self._pair_batcher = Batcher(model.tokenizer("reranker"), model.window)
        self.chunk = MIN_CHUNK * max(1, backend.batch_tokens // 2048)
        """How many texts or pairs a call needs to fill its batches."""

    def overlong(self, texts: Iterable[str]) -> set[str]:
        """The texts that do not fit the model's window."""
        suspects = [text for text in texts if len(text) > self._batcher.room]
        lengths = self._batcher.tokenise(suspects).lengths
        return {suspects[row] for row in np.flatnonzero(lengths > self._batcher.room)}

    def embed(self, texts: Sequence[str]) -> Floats:
        windows, firsts = self._batcher.windows(self._batcher.tokenise(texts))
        result = np.empty((len(windows.starts), self._dimensions), np.float32)
        self._fill(result, "encoder", list(self._batcher.singles(windows, self._backend.batch_tokens)))
        return result if len(result) == len(texts) else np.add.reduceat(result, firsts)

    def rerank(self, first: Sequence[str], second: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate({*first, *second})}
        tokens = self._pair_batcher.tokenise(list(rows))
        left, right = (tokens.take(np.array([rows[text] for text in side], np.int64)) for side in (first, second))
        result = np.empty(len(first))
        self._fill(result, "reranker", list(self._pair_batcher.pairs(left, right, self._backend.batch_tokens)))
        return result

    def _fill(self, result: Floats, network: str, batches: Sequence[Batch]) -> None:
        if batches:
            for batch, output in zip(batches, self._backend.run(network, batches), strict=True):
                result[batch.rows] = output
