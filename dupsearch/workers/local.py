"""`--scheduler local:N`: a scheduler and N worker processes, with every port on loopback."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from distributed import Nanny, Scheduler, SpecCluster

from dupsearch.errors import InputError
from dupsearch.hardware import gpu_count, usable_cores

_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
_MOST_WORKERS = 256


@contextmanager
def local_cluster(address: str, threads: int | None = None) -> Iterator[SpecCluster]:
    number = address.removeprefix("local:")
    if not number.isdecimal() or not 1 <= int(number) <= _MOST_WORKERS:
        raise InputError(f"{address} must name from 1 to {_MOST_WORKERS} workers, as in local:4.")
    with TemporaryDirectory() as folder:
        options = _LOOPBACK | {
            "nthreads": threads or max(1, usable_cores() // int(number)),
            "local_directory": folder,
            "silence_logs": logging.CRITICAL,
            "memory_limit": 0,  # a worker cannot spill a model or a shard, so pausing it would only stall the job
        }
        workers = {
            str(place): {"cls": Nanny, "options": options | {"env": environment}}
            for place, environment in enumerate(gpu_environments(int(number)))
        }
        scheduler = {"cls": Scheduler, "options": _LOOPBACK | {"port": 0}}
        with SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL) as cluster:
            yield cluster


def gpu_environments(workers: int) -> list[dict[str, str]]:
    """Deals the visible GPUs out in turn."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = (visible.split(",") if visible else list(map(str, range(gpu_count()))))[: gpu_count()]
    return [{"CUDA_VISIBLE_DEVICES": cards[place % len(cards)]} if cards else {} for place in range(workers)]
