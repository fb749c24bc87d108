"""Training on an allowance of processor time, and the record of how far it got."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from dupsearch.arrays import Floats, Ints

_BUCKET = 20
"""Batches that are sorted by length together, to save padding."""


@dataclass(frozen=True)
class Trained:
    predict: Callable[..., Floats]
    """Takes a list of texts for each side of a row."""
    rows: int
    epochs: float | None


class Budget:
    """Counts processor seconds, so a busy machine trains as far as an idle one."""

    def __init__(self, seconds: float) -> None:
        self._start, self._seconds = time.process_time(), seconds
        self.seen = 0

    @property
    def used(self) -> float:
        return (time.process_time() - self._start) / self._seconds

    def batches(self, lengths: Ints, size: int, epochs: int, until: float = 1) -> Iterator[Ints]:
        """Shuffled row numbers, until the epochs are done or the share `until` of the time is used."""
        chance = np.random.default_rng(self.seen)
        for _ in range(epochs):
            order = chance.permutation(len(lengths))
            for start in range(0, len(order), size * _BUCKET):
                block = order[start : start + size * _BUCKET]
                parts = np.split(block[np.argsort(lengths[block])], range(size, len(block), size))
                for place in chance.permutation(len(parts)):
                    if self.seen and self.used >= until:
                        return
                    self.seen += len(parts[place])
                    yield parts[place]

    def trained(self, predict: Callable[..., Floats], rows: int) -> Trained:
        return Trained(predict, min(rows, self.seen), max(1, self.seen / rows))


def step(optimiser: torch.optim.Optimizer, loss: torch.Tensor, clip: float | None = None) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    if clip:
        torch.nn.utils.clip_grad_norm_([each for group in optimiser.param_groups for each in group["params"]], clip)
    optimiser.step()


@torch.no_grad()
def by_length(run: Callable[[Ints], torch.Tensor], lengths: Ints, size: int = 256) -> Floats:
    """Apply `run` to row numbers of like length, and return its results in row order."""
    order = np.argsort(lengths, kind="stable")
    return torch.cat([run(part) for part in np.split(order, range(size, len(order), size))]).numpy()[np.argsort(order)]
