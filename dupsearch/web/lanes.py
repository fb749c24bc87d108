"""Runs blocking calls off the event loop, a few at a time."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread

Result = TypeVar("Result")
_BATCH = 16


class Lane:
    """Each kind of request has a lane of its own, so that a slow kind holds up no other."""

    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def __call__(self, work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        return await to_thread.run_sync(partial(work, *arguments, **options), limiter=self._limiter)


@dataclass(eq=False)
class _Request:
    item: Any
    options: dict[str, Any]
    answer: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class BatchingLane:
    """Requests that are waiting anyway, and have the same options, share one call. None waits for company."""

    def __init__(self, work: Callable[..., Iterable[Any]], threads: int) -> None:
        self._work, self._turns = work, asyncio.Semaphore(threads)
        self._waiting: list[_Request] = []

    async def __call__(self, item: Any, **options: Any) -> Any:
        self._waiting.append(request := _Request(item, options))
        async with self._turns:
            if request in self._waiting:
                others = [each for each in self._waiting if each.options == options and each is not request]
                batch = [request, *others[: _BATCH - 1]]
                self._waiting = [each for each in self._waiting if each not in batch]
                await self._answer(batch, options)
        return await request.answer

    async def _answer(self, batch: list[_Request], options: dict[str, Any]) -> None:
        try:
            results = await to_thread.run_sync(lambda: list(self._work([each.item for each in batch], **options)))
        except Exception as error:
            for each in batch:
                each.answer.set_exception(error)
        else:
            for each, result in zip(batch, results, strict=True):
                each.answer.set_result(result)
