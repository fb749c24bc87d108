"""The bars that a merge has to clear."""

import math
from dataclasses import dataclass
from typing import Self

from dupsearch.runtime.folder import ModelFolder

NEIGHBOURS = 10
"""Candidates for each text. A larger cluster forms through its members' own candidates."""
CROWD = 100
"""A text's crowding is the cosine of this many-th nearest text."""
CROWD_MARGIN = 0.05
STRONG = 0.8
"""A single link joins two groups only from this probability."""
PATIENCE = 16
"""Failed pairs after which two groups stop trying."""
LOOK_ALIKE, REFUTED = 0.9, 0.05
"""Texts with this cosine and under this probability, such as a word swap, never share a cluster."""
NEAR_MISS = 0.2
"""The share of the threshold from which a pair is a near miss."""


@dataclass(frozen=True)
class Rules:
    threshold: float
    floor: float
    """The least cosine of a candidate pair."""

    @classmethod
    def at(cls, threshold: float, model: ModelFolder) -> Self:
        """A lower threshold also looks farther."""
        shift = 0.06 * math.log(threshold / (1 - threshold)) if threshold < 0.5 else 0
        return cls(threshold, round(max(model.related_cosine, model.cluster_cosine + shift), 3))

    @property
    def cohesion(self) -> tuple[float, float]:
        """The mean cosine that two groups need: the first where texts are sparse, up to the second in a crowd."""
        return self.floor - 0.13, self.floor + 0.05

    @property
    def crowded(self) -> float:
        """Crowding is measured only for a text that has all its candidates within this cosine."""
        return self.floor - 0.05
