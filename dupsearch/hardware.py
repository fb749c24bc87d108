"""What this process may compute on."""

import ctypes
import math
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from dupsearch.errors import InputError, ModelError

Device = Literal["cpu", "cuda"]
_CPU_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))  # cgroup v2, v1


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that affinity and a container's CPU quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _CPU_QUOTAS:
        if all((cgroup / name).exists() for name in names):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


@cache
def gpu_count() -> int:
    """Ask NVIDIA's driver, which takes milliseconds where importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0


def has_gpu() -> bool:
    return gpu_count() > 0


def cuda_obstacle() -> str | None:
    """Why the models cannot run on a GPU, or None if they can."""
    if not has_gpu():
        return "no NVIDIA GPU was found"
    if not (find_spec("torch") and find_spec("safetensors")):
        return "the [gpu] extra is missing: run pip install '.[gpu]' in the dupsearch checkout"
    import torch

    return None if torch.cuda.is_available() else "this build of torch cannot use the GPU: install a CUDA build"


def free_gpu_bytes() -> int:
    import torch

    return torch.cuda.mem_get_info()[0]


def choose_device(wanted: str) -> Device:
    if wanted not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device must be auto, cpu or cuda, not {wanted!r}.")
    if wanted == "cpu":
        return "cpu"
    obstacle = cuda_obstacle()
    if obstacle and wanted == "cuda":
        raise ModelError(f"Cannot use the cuda device: {obstacle}.")
    return "cpu" if obstacle else "cuda"
