"""Loads FAISS, and says what keeps it off the GPU."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from dupsearch.errors import ModelError
from dupsearch.hardware import usable_cores

SWAP = "pip uninstall -y faiss-cpu faiss-gpu && pip install faiss-gpu"
_SMALL_SEARCH = 64
_cores = cache(usable_cores)
_PROBE = """
import faiss, numpy
index = faiss.GpuIndexFlatIP(faiss.StandardGpuResources(), 8)
rows = numpy.eye(8, dtype="float32")
index.add(rows)
assert index.search(rows, 1)[1].ravel().tolist() == list(range(8))
"""


@cache
def load_faiss() -> Any:
    try:
        import faiss
    except (ImportError, RuntimeError) as error:  # faiss-gpu raises the second without NVIDIA's libraries
        raise ModelError(
            f"FAISS cannot load ({error}). Run: pip uninstall -y faiss-cpu faiss-gpu && pip install faiss-cpu"
        ) from error
    faiss.omp_set_num_threads(_cores())
    return faiss


@contextmanager
def threads_for(queries: int) -> Iterator[None]:
    """A small search keeps to one thread, since OpenMP's others would spin on after it, on the networks' cores."""
    faiss = load_faiss()
    faiss.omp_set_num_threads(1 if queries < _SMALL_SEARCH else _cores())  # the setting is each thread's own
    try:
        yield
    finally:
        faiss.omp_set_num_threads(_cores())


def package_conflict() -> str | None:
    from importlib.metadata import distributions

    if all(any(True for _ in distributions(name=name)) for name in ("faiss-cpu", "faiss-gpu")):
        return f"faiss-cpu and faiss-gpu are both installed, and overwrite each other's files. Run: {SWAP}"
    return None


@cache
def gpu_obstacle() -> str | None:
    """Why FAISS cannot search on the GPU, or None. A CUDA failure aborts the process, so a child tries first."""
    if not hasattr(load_faiss(), "GpuIndexFlatIP"):
        return f"Search runs on the CPU because faiss-gpu is missing. Run: {SWAP}"
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, check=False)
    if probe.returncode:
        return f"Search runs on the CPU because faiss-gpu failed on this GPU: {probe.stderr.strip()[-200:]}"
    return None
