"""Logistic regression that stays near given weights where the rows say little."""

import numpy as np

from dupsearch.arrays import Flags, Floats
from dupsearch.matching.features import sigmoid


def fit_logistic(
    columns: Floats, labels: Flags, prior: Floats, spread: Floats, row_weights: Floats | float = 1.0
) -> Floats:
    """The likeliest weights, given a normal prior on each. Newton's method, halving a step that overshoots."""

    def loss(weights: Floats) -> float:
        logits = columns @ weights
        misfit = row_weights * np.logaddexp(0, np.where(labels, -logits, logits))
        return float(misfit.sum() + (((weights - prior) / spread) ** 2).sum() / 2)

    weights = prior
    for _ in range(50):
        fitted = sigmoid(columns @ weights)
        slope = columns.T @ (row_weights * (fitted - labels)) + (weights - prior) / spread**2
        curvature = (columns.T * (row_weights * fitted * (1 - fitted))) @ columns + np.diag(spread**-2.0)
        step = np.linalg.solve(curvature, slope)
        while np.abs(step).max() > 1e-6 and loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= 1e-6:
            break
    return weights


def fit_bounded(columns: Floats, labels: Flags, prior: Floats, spread: Floats, least: Floats) -> Floats:
    """A weight that falls under its `least` is held there, and the others are fitted again."""
    held = np.zeros(len(prior), bool)
    while True:
        weights = fit_logistic(columns, labels, np.where(held, least, prior), np.where(held, 1e-4, spread))
        if not (low := ~held & (weights < least)).any():
            return weights
        held |= low
