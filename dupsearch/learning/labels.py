"""Labelled pairs of texts, and splits of them that share no question."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dupsearch.arrays import Flags, Ints
from dupsearch.normalise import normalise


@dataclass(frozen=True)
class Labelled:
    first: list[str]
    second: list[str]
    labels: Flags

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str, bool]]) -> Self:
        listed = list(rows)
        return cls([row[0] for row in listed], [row[1] for row in listed], np.array([row[2] for row in listed], bool))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled(self.first + other.first, self.second + other.second, np.append(self.labels, other.labels))

    def take(self, rows: Ints | Flags) -> "Labelled":
        places = np.arange(len(self))[rows].tolist()
        return Labelled([self.first[row] for row in places], [self.second[row] for row in places], self.labels[rows])

    def sample(self, size: int, seed: int) -> "Labelled":
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:size]))

    def normalised(self) -> "Labelled":
        return Labelled(list(map(normalise, self.first)), list(map(normalise, self.second)), self.labels)

    @property
    def rows(self) -> list[tuple[str, str, bool]]:
        return list(zip(self.first, self.second, self.labels.tolist(), strict=True))

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys([*self.first, *self.second]))

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.rows).encode()).hexdigest()


def connected(pairs: Labelled, starts: Sequence[str]) -> dict[str, str]:
    """Map each text to the start that reaches it through the pairs. Linked texts come next to one another."""
    linked = defaultdict(list)
    for first, second in zip(pairs.first, pairs.second, strict=True):
        linked[first].append(second)
        linked[second].append(first)
    origins: dict[str, str] = {}
    for start in starts:
        queue = [start]
        for text in queue:
            if text not in origins:
                origins[text] = start
                queue += linked[text]
    return origins


def split(pairs: Labelled, sizes: Sequence[int], seed: int) -> list[Labelled]:
    """Parts of about `sizes` pairs, and then the rest. A pair that would span two parts is left out."""
    texts = pairs.texts
    shuffled = [texts[row] for row in np.random.default_rng(seed).permutation(len(texts))]
    places = {text: place for place, text in enumerate(connected(pairs, shuffled))}
    early, late = np.sort([[places[text] for text in side] for side in (pairs.first, pairs.second)], axis=0)
    parts, start = [], 0
    for size in sizes:
        ends = np.sort(late[early >= start])[:size]
        end = int(ends.max(initial=start - 1)) + 1
        parts.append(pairs.take((early >= start) & (late < end)))
        start = end
    return [*parts, pairs.take(early >= start)]
