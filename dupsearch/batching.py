"""Cutting long work into batches, and keeping the cores or the GPU fed between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_IN_FLIGHT = 2


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def overlapped(work: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Yield each batch with its result, in order. One batch is tokenised or saved while the networks run another."""
    pool = ThreadPoolExecutor(_IN_FLIGHT)
    running: deque[tuple[Item, Future[Result]]] = deque()
    try:
        for batch in batches:
            running.append((batch, pool.submit(work, batch)))
            if len(running) > _IN_FLIGHT:
                oldest, future = running.popleft()
                yield oldest, future.result()
        for batch, future in running:
            yield batch, future.result()
    finally:
        pool.shutdown(cancel_futures=True)
