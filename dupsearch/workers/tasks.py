"""What runs on a worker. Every task depends on its arguments alone, so a retry is harmless."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
from distributed import get_worker

from dupsearch import __version__
from dupsearch.arrays import Floats, Ints
from dupsearch.errors import ModelError
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import BUNDLED, ModelFolder
from dupsearch.search.approximate import empty_index
from dupsearch.search.library import load_faiss

_KEPT_MODELS = 2
_matchers: dict[tuple[str, str], Matcher] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class ShippedModel:
    version: str
    fingerprint: str
    device: str
    files: Mapping[str, bytes]
    """Empty for the bundled model, which every worker has."""


def match(model: ShippedModel, method: str, *columns: Any) -> Any:
    return getattr(_matcher(model), method)(*columns)


def chunk(model: ShippedModel) -> int:
    return _matcher(model).chunk


def _matcher(model: ShippedModel) -> Matcher:
    worker, key = get_worker(), (model.fingerprint, model.device)
    if model.version != __version__:
        raise ModelError(f"The worker at {worker.address} has dupsearch {__version__}, not {model.version}.")
    with _loading:
        if key not in _matchers:
            folder = Path(mkdtemp(dir=worker.local_directory)) if model.files else BUNDLED
            for name, content in model.files.items():
                (folder / name).write_bytes(content)
            found = ModelFolder.open(folder)
            if found.score_fingerprint != model.fingerprint:
                raise ModelError(f"The worker at {worker.address} has another bundled model. Install dupsearch again.")
            os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Dask shares out the cores
            matcher = Matcher(found, model.device, threads=worker.state.nthreads)
            matcher.warm_up()
            for old in list(_matchers)[: 1 - _KEPT_MODELS]:
                del _matchers[old]
            _matchers[key] = matcher
        return _matchers[key]


@dataclass(frozen=True)
class Centres:
    """The centre of every list, as FAISS serialises them."""

    packed: Any

    @cached_property
    def index(self) -> Any:
        return load_faiss().deserialize_index(self.packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Centres, (self.packed,)


@dataclass(frozen=True)
class Shard:
    """A run of lists, with the codes and text ids of each."""

    codebook: Floats
    sizes: Ints
    codes: Any
    ids: Ints

    @cached_property
    def index(self) -> Any:
        faiss, ends = load_faiss(), self.sizes.cumsum().tolist()
        whole = empty_index(faiss.IndexFlatIP(4 * self.codes.shape[1]), len(ends), self.codebook)
        for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            if end > start:
                ids, codes = self.ids[start:end].copy(), self.codes[start:end].copy()
                whole.invlists.add_entries(number, end - start, faiss.swig_ptr(ids), faiss.swig_ptr(codes))
        whole.ntotal = len(self.ids)
        fast = faiss.IndexIVFPQFastScan(whole)
        fast.referenced_objects = whole.referenced_objects  # it borrows the quantiser
        return fast

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.codebook, self.sizes, self.codes, self.ids)

    def __sizeof__(self) -> int:
        return 2 * (self.codes.nbytes + self.ids.nbytes)


def nearest_lists(centres: Centres, queries: Floats, count: int) -> Ints:
    load_faiss().omp_set_num_threads(1)
    return centres.index.search(queries, count)[1].astype(np.int32)


def search_shard(shard: Shard, queries: Floats, lists: Ints, depth: int) -> tuple[Floats, Ints]:
    """`lists` are each query's, counted from the shard's first, or -1."""
    load_faiss().omp_set_num_threads(1)
    index = shard.index
    index.nprobe = lists.shape[1]
    return index.search_preassigned(queries, depth, lists.astype(np.int64), np.zeros(lists.shape, np.float32))
