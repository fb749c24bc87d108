"""A connection to a Dask scheduler: checks its workers, keeps data on them, and runs tasks."""

import logging
import pkgutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Future, KilledWorker

from dupsearch import __version__
from dupsearch.errors import BusyError, InputError, ModelError
from dupsearch.workers.local import local_cluster

PATIENCE = 30
"""Seconds to wait for the scheduler to answer, or for a worker to join it."""
_ATTEMPTS = 4
_VERSION = "dupsearch:__version__"


@dataclass(eq=False)
class Resident:
    """A value that tasks share. It is sent once, and made again if the workers that held it die."""

    make: Callable[[], Any]
    place: int | None = None
    """With one, the value stays on one worker, and its tasks go there."""
    future: Future | None = None
    holder: str | None = None
    turn: threading.Lock = field(default_factory=threading.Lock)


Task = tuple[Callable[..., Any], Resident, Sequence[Any]]


class Pool:
    def __init__(self, address: str) -> None:
        self._address = address
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach the user as errors
        with ExitStack() as stack:
            target = stack.enter_context(local_cluster(address)) if address.startswith("local:") else address
            self._client = stack.enter_context(self._connect(target))
            self.threads = sum(self._workers().values())
            self.workers = len(self._workers())
            self._check_versions()
            self._stack = stack.pop_all()

    def close(self) -> None:
        with suppress(OSError):
            self._stack.close()

    def run(self, tasks: Sequence[Task]) -> list[Any]:
        """Each task's `function(resident value, *arguments)`. Dask retries those of a worker that dies."""
        results: dict[int, Any] = {}
        for _ in range(_ATTEMPTS):
            try:
                futures = {place: self._submit(*task) for place, task in enumerate(tasks) if place not in results}
                for place, future in futures.items():
                    with suppress(CancelledError):  # its resident value died with a worker
                        results[place] = self._result(future)
            except KilledWorker as error:
                raise BusyError("One task has killed several workers. Give them more memory, and run again.") from error
            except (OSError, CancelledError):
                self._workers()
            if len(results) == len(tasks):
                return [results[place] for place in range(len(tasks))]
        self._workers()
        raise BusyError(f"The workers at {self._address} keep dying. Run the command again to carry on.")

    def _connect(self, target: Any) -> Client:
        try:
            return Client(target, timeout=PATIENCE, set_as_default=False)
        except OSError as error:
            raise BusyError(f"No Dask scheduler answers at {self._address}.") from error
        except (ValueError, TypeError) as error:
            raise InputError(f"The scheduler must be tcp://HOST:PORT, tls://HOST:PORT or local:N: {error}") from error

    def _submit(self, function: Callable[..., Any], resident: Resident, arguments: Sequence[Any]) -> Future:
        with resident.turn:
            if resident.future is None or resident.future.status != "finished":
                if resident.place is not None:
                    workers = sorted(self._workers())
                    resident.holder = workers[resident.place % len(workers)]
                [resident.future] = self._client.scatter(
                    [resident.make()], resident.holder, direct=False, hash=False, timeout=PATIENCE
                )
            return self._client.submit(
                _call, function, resident.future, _Opaque(arguments), workers=resident.holder, pure=False
            )

    def _result(self, future: Future) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=PATIENCE)
            self._workers()

    def _workers(self) -> dict[str, int]:
        """Each worker's threads. Waits a while for one to join."""
        try:
            if self._client.status == "running":
                self._client.wait_for_workers(1, timeout=PATIENCE)
                return self._client.nthreads()
        except TimeoutError as error:
            raise BusyError(f"The scheduler at {self._address} has no workers. Start one, and run again.") from error
        except (OSError, CancelledError):
            pass
        raise BusyError(f"The scheduler at {self._address} is gone. Finished work is saved: run the command again.")

    def _check_versions(self) -> None:
        found = self._client.run(pkgutil.resolve_name, _VERSION, on_error="return")
        try:
            found[self._address] = self._client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
        except ImportError as error:
            found[self._address] = error
        for address, version in found.items():
            if version != __version__:
                has = f"dupsearch {version}" if isinstance(version, str) else "no dupsearch that it can import"
                raise ModelError(f"The Dask process at {address} has {has}. Install dupsearch {__version__} there.")


class _Opaque:
    """Keeps Dask from searching a batch for futures and keys, item by item."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values


def _call(function: Callable[..., Any], resident: Any, arguments: _Opaque) -> Any:
    return function(resident, *arguments.values)
