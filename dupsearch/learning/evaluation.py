"""A model's scores on labelled pairs, and its worst mistakes."""

from dataclasses import dataclass, field

import numpy as np

from dupsearch.arrays import Flags, Floats
from dupsearch.learning.labels import Labelled
from dupsearch.learning.metrics import Scores
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Progress
from dupsearch.scoring import stream_scores


@dataclass(frozen=True)
class Mistake:
    question1: str
    question2: str
    is_duplicate: bool
    probability: float


@dataclass(frozen=True)
class Evaluation:
    model: str
    threshold: float
    scores: Scores
    mistakes: tuple[Mistake, ...]
    """The surest first."""
    labels: Flags = field(repr=False)
    probabilities: Floats = field(repr=False)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Training:
    pairs: int
    """That the networks learned from."""
    mined: int
    before: Scores
    after: Scores
    """Both on pairs that were held back from every step."""
    notes: tuple[str, ...]

    @property
    def worse(self) -> bool:
        return self.after.accuracy < self.before.accuracy or (self.after.auc or 0) < (self.before.auc or 0)


def predict(matcher: Matcher, pairs: Labelled, progress: Progress) -> Floats:
    return np.array(list(stream_scores(matcher, list(zip(pairs.first, pairs.second, strict=True)), progress)))


def evaluate_pairs(matcher: Matcher, pairs: Labelled, threshold: float, listed: int, progress: Progress) -> Evaluation:
    probabilities = predict(matcher, pairs, progress)
    wrong = np.flatnonzero((probabilities >= threshold) != pairs.labels)
    worst = wrong[np.argsort(-np.abs(probabilities - pairs.labels)[wrong], kind="stable")][:listed].tolist()
    mistakes = (
        Mistake(pairs.first[row], pairs.second[row], pairs.labels.item(row), probabilities.item(row)) for row in worst
    )
    scores = Scores.of(pairs.labels, probabilities, threshold)
    return Evaluation(matcher.model.name, threshold, scores, tuple(mistakes), pairs.labels, probabilities)
