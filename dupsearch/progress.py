"""How long work tells its caller where it stands."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]
"""Called with a step's name and its size, if known. The context yields a function that counts finished items."""


@contextmanager
def silent(step: str, total: int | None) -> Iterator[Advance]:
    yield lambda done: None
