"""How well probabilities agree with labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dupsearch.arrays import Flags, Floats

MEASURES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "auc": "AUC",
    "log_loss": "log-loss",
}
_CERTAINTY = 1e-6
"""Log-loss takes a probability of 0 or 1 as this far from it."""


@dataclass(frozen=True)
class Scores:
    pairs: int
    accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    """Like the three before it, None where the rows cannot define it."""
    log_loss: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int

    @property
    def confusion(self) -> list[tuple[str, int, int]]:
        """For each label, how many pairs were called duplicates, and how many not."""
        return [
            ("labelled duplicate", self.true_positives, self.false_negatives),
            ("labelled different", self.false_positives, self.true_negatives),
        ]

    @classmethod
    def of(cls, labels: Flags, probabilities: Floats, threshold: float = 0.5) -> Self:
        found = probabilities >= threshold
        hits, alarms, misses = (int(rows.sum()) for rows in (labels & found, ~labels & found, labels & ~found))
        return cls(
            pairs=len(labels),
            accuracy=float((found == labels).mean()),
            precision=_share(hits, hits + alarms),
            recall=_share(hits, hits + misses),
            f1=_share(2 * hits, 2 * hits + alarms + misses),
            auc=auc(labels, probabilities) if 0 < labels.sum() < len(labels) else None,
            log_loss=float(-np.log(np.where(labels, probabilities, 1 - probabilities).clip(min=_CERTAINTY)).mean()),
            true_positives=hits,
            false_positives=alarms,
            false_negatives=misses,
            true_negatives=len(labels) - hits - alarms - misses,
        )


def auc(labels: Flags, scores: Floats) -> float:
    negatives, positives = np.sort(scores[~labels]), scores[labels]
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def sweep(labels: Flags, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct score from the highest down, and the true and the false positives of a cut there."""
    cuts, places = np.unique(-scores, return_inverse=True)
    hits, alarms = (np.bincount(places, rows).cumsum(dtype=float) for rows in (labels, ~labels))
    return -cuts, hits, alarms


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
