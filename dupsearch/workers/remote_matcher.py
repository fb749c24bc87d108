"""A matcher that cuts each call into pieces for the workers' matchers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dupsearch import __version__
from dupsearch.arrays import Flags, Floats, Vectors
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.workers import tasks
from dupsearch.workers.pool import Pool, Resident

_SMALLEST_PIECE = 64


class RemoteMatcher(Matcher):
    def __init__(self, model: ModelFolder, device: str, pool: Pool) -> None:
        super().__init__(model, "cpu")
        self._pool, self._shipped = pool, Resident(lambda: _ship(model, device))

    @cached_property
    def chunk(self) -> int:
        """As much as the first worker wants for its device, for every thread."""
        [wanted] = self._pool.run([(tasks.chunk, self._shipped, ())])
        return wanted * self._pool.threads

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._spread("embed", texts)

    def cosines(self, first: Sequence[str], second: Sequence[str]) -> Floats:
        return self._spread("cosines", first, second)

    def probabilities(self, first: Sequence[str], second: Sequence[str], cosine: Floats) -> Floats:
        return self._spread("probabilities", first, second, cosine)

    def suspects(self, first: Sequence[str], second: Sequence[str]) -> Flags:
        return self._spread("suspects", first, second)

    def _spread(self, method: str, *columns: Any) -> Any:
        total = len(columns[0])
        size = max(_SMALLEST_PIECE, -(-total // self._pool.threads))
        pieces = ([column[start : start + size] for column in columns] for start in range(0, max(1, total), size))
        return np.concatenate(self._pool.run([(tasks.match, self._shipped, (method, *piece)) for piece in pieces]))


def _ship(model: ModelFolder, device: str) -> tasks.ShippedModel:
    paths = {model.path / "model.json", *(file for network in model.digests for file in model.files(network))}
    files = {} if model.path == BUNDLED.resolve() else {path.name: path.read_bytes() for path in paths}
    return tasks.ShippedModel(__version__, model.score_fingerprint, device, files)
