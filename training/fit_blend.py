"""Fits the blend of a general-purpose model.

The networks are over-confident on their own training rows, so most of the fit uses rows that they never learned and
that no benchmark reports on: the `unbiased=0` rows of quora_dev that share no question with its `unbiased=1` rows.
A few rows of paws_wiki_train add word swaps, which Quora lacks.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.csv_rows import read_rows
from dupsearch.learning.blend import fit_stand_in
from dupsearch.learning.labels import Labelled
from dupsearch.learning.logistic import fit_logistic
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder
from training.datasets import labelled

_COSINE_WEIGHT = 7.0
"""Held fixed. A free fit on Quora halves it, and the blend then ranks worse than cosine alone on other sites."""
_DUPLICATE_SHARE = 0.38
_WORD_ORDER_ROWS = 500


def unreported_pairs(data: Path) -> Labelled:
    rows = read_rows(data / "quora_dev.csv")
    reported = {row[side] for row in rows if row["unbiased"] == "1" for side in ("question1", "question2")}
    return labelled([row for row in rows if reported.isdisjoint((row["question1"], row["question2"]))]).normalised()


def fit_quora_blend(data: Path, model: ModelFolder) -> ModelFolder:
    swaps = labelled(read_rows(data / "paws_wiki_train.csv")).sample(_WORD_ORDER_ROWS, seed=0)
    pairs = unreported_pairs(data) + swaps.normalised()
    model = replace(model, stand_in=fit_stand_in(Matcher(model), pairs))
    features, _ = Matcher(model).blend_inputs(pairs.first, pairs.second)
    share, fixed = pairs.labels.mean(), np.array([name == "cosine" for name in features])
    row_weights = np.where(pairs.labels, _DUPLICATE_SHARE / share, (1 - _DUPLICATE_SHARE) / (1 - share))
    columns = np.stack(list(features.values()), axis=1)
    weights = fit_logistic(columns, pairs.labels, _COSINE_WEIGHT * fixed, np.where(fixed, 1e-4, 3), row_weights)
    return replace(model, blend=dict(zip(features, weights.round(3).tolist(), strict=True)))
