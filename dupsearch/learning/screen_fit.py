"""Fits a screen without torch. Each of five folds fits both parts, and the screen is their mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dupsearch.arrays import Flags, Floats, Ints, Vectors, unit
from dupsearch.batching import batched, overlapped
from dupsearch.errors import InputError
from dupsearch.learning.folders import copy_model, new_folder, save_model
from dupsearch.learning.logistic import fit_logistic
from dupsearch.learning.metrics import sweep
from dupsearch.matching.features import sigmoid
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Progress
from dupsearch.screening.screen import BUCKETS, Screen, Terms

NATURAL_RATE = 0.05
_FOLDS, _UNITS, _BATCH, _EPOCHS = 5, 256, 128, 8
_INPUT_SCALE, _KEPT = 8, (0.85, 0.7)
"""The shares of inputs and of hidden units that dropout keeps."""
_TERM_RIDGE = 0.1
_FEWEST = 20


@dataclass(frozen=True)
class ScreenFit:
    screen: Screen
    f1: float
    """At the screen's threshold and the given rate, by cross-validation."""


def write_screen(matcher: Matcher, targets: Mapping[str, bool], rate: float, output: Path, progress: Progress) -> float:
    """`targets` says for each normalised text whether it is insincere."""
    texts, labels, parts = list(targets), np.array(list(targets.values()), bool), []
    if min(labels.sum(), (~labels).sum()) < _FEWEST:
        raise InputError(
            f"This needs at least {_FEWEST} questions of each kind. "
            f"It found {labels.sum():,} insincere and {(~labels).sum():,} sincere ones."
        )
    with new_folder(output) as draft:
        with progress("Embedding", len(texts)) as advance:
            for batch, vectors in overlapped(matcher.embed, batched(texts, matcher.chunk)):
                parts.append(vectors)
                advance(len(batch))
        fit = fit_screen(texts, np.vstack(parts), labels, parts[0][:0], rate, progress)
        copy_model(matcher.model, draft)
        fit.screen.save(draft / matcher.model.screen_file.name)
        save_model(
            matcher.model, draft, f"It is {matcher.model.name}, with a screen fitted to {len(texts):,} questions."
        )
    return fit.f1


def fit_screen(
    texts: Sequence[str], vectors: Vectors, labels: Flags, presumed: Vectors, rate: float, progress: Progress
) -> ScreenFit:
    """`presumed` are more vectors of sincere questions. They only teach the hidden layer."""
    chance = np.random.default_rng(0)
    inputs, terms = unit(np.vstack([vectors, presumed])), Terms.of(texts)
    targets = np.concatenate([labels, np.zeros(len(presumed), bool)])
    folds = np.append(chance.permutation(len(labels)) % _FOLDS, np.full(len(presumed), -1))
    unseen, layers, weights = np.ones((len(labels), 3)), [], []
    with progress("Fitting", _FOLDS) as advance:
        for fold in range(_FOLDS):
            held = folds[: len(labels)] == fold
            layers.append(_fit_layer(inputs, targets, np.flatnonzero(folds != fold), chance))
            weights.append(_fit_terms(terms, labels, ~held))
            hidden, hidden_bias, output = layers[-1]
            unseen[held, 0] = (inputs[: len(labels)][held] @ hidden + hidden_bias).clip(min=0) @ output
            unseen[held, 1] = terms.times(weights[-1])[held]
            advance(1)
    row_weights = _at_rate(labels, rate)
    mix = fit_logistic(unseen, labels, np.array([0.7, 0.3, 0]), np.array([1.0, 1, 10]), row_weights)
    threshold, f1 = best_cut(labels, sigmoid(unseen @ mix), rate)
    hidden, hidden_bias, output = (np.concatenate(parts, axis=-1) for parts in zip(*layers, strict=True))
    parts = output * mix[0] / _FOLDS, np.mean(weights, axis=0) * mix[1], mix[2], np.array(threshold)
    return ScreenFit(Screen(hidden, hidden_bias, *parts), f1)


def _at_rate(labels: Flags, rate: float) -> Floats:
    """Row weights under which `rate` of the rows are insincere."""
    return np.where(labels, rate / labels.mean(), (1 - rate) / (1 - labels.mean()))


def best_cut(labels: Flags, scores: Floats, rate: float) -> tuple[float, float]:
    """The cut with the best F1 at that rate, and that F1, smoothed over nearby cuts so that luck counts less."""
    cuts, hits, alarms = sweep(labels, scores)
    f1 = 2 * hits / (hits + hits[-1] + alarms * (1 - rate) / rate * hits[-1] / alarms[-1])
    window = np.ones(1 + len(cuts) // 50)
    best = int((np.convolve(f1, window, "same") / np.convolve(np.ones(len(f1)), window, "same")).argmax())
    return float(cuts[best : best + 2].mean()), float(f1[best])


def _fit_layer(inputs: Floats, targets: Flags, rows: Ints, chance: np.random.Generator) -> list[Floats]:
    """The hidden weights, their bias and the output weights. The output's bias is left to the final mix."""
    shapes = (inputs.shape[1], _UNITS), _UNITS, _UNITS, 1
    weights = hidden, hidden_bias, output, bias = [
        chance.uniform(-0.05, 0.05, each).astype(np.float32) for each in shapes
    ]

    def dropout(shape: tuple[int, ...], kept: float) -> Floats:
        return (chance.random(shape, np.float32) < kept) / np.float32(kept)

    def slopes() -> list[Floats]:
        batch = chance.choice(rows, _BATCH)
        given = _INPUT_SCALE * inputs[batch] * dropout((_BATCH, inputs.shape[1]), _KEPT[0])
        sums = given @ hidden + hidden_bias
        gates = (sums > 0) * dropout(sums.shape, _KEPT[1])
        errors = (sigmoid((sums * gates) @ output + bias) - targets[batch]) / _BATCH
        back = np.outer(errors, output) * gates
        return [given.T @ back, back.sum(axis=0), errors @ (sums * gates), errors.sum(keepdims=True)]

    _descend(weights, slopes, max(200, _EPOCHS * len(rows) // _BATCH), rate=2e-3, decay=0.05)
    return [_INPUT_SCALE * hidden, hidden_bias, output]


def _fit_terms(terms: Terms, labels: Flags, used: Flags) -> Floats:
    weights, bias = np.zeros(BUCKETS), np.zeros(1)

    def slopes() -> list[Floats]:
        errors = (sigmoid(terms.times(weights) + bias) - labels) * used
        spread = np.bincount(terms.buckets, terms.values * errors[terms.rows], BUCKETS)
        return [spread + _TERM_RIDGE * weights, errors.sum(keepdims=True)]

    _descend([weights, bias], slopes, 150, rate=0.3, decay=0)
    return weights


def _descend(weights: list[Floats], slopes: Callable[[], list[Floats]], steps: int, rate: float, decay: float) -> None:
    """AdamW in place, with a rate that falls to nothing."""
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    for step in range(1, steps + 1):
        size = rate * (1 - (step - 1) / steps)
        correction = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for weight, slope, (mean, square) in zip(weights, slopes(), moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            weight -= size * (correction * mean / (np.sqrt(square) + 1e-8) + decay * weight)
