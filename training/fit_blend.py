"""Fit a model folder's blend of reranker, cosine and fuzzy features, and write it into model.json.

    python -m training.fit_blend DATA dupsearch/models/default

The networks are over-confident on their own training rows, so most of the fit uses rows that they never saw and
that no benchmark reports on: the `unbiased=0` rows of quora_dev that share no question with its `unbiased=1` rows.
A few rows of paws_wiki_train add word swaps, which Quora lacks.
"""

import random
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from dupsearch.arrays import Floats
from dupsearch.matching.features import pair_features, sigmoid, with_reranker
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import normalise
from dupsearch.runtime.folder import ModelFolder
from training.datasets import labelled, read_rows

COSINE_WEIGHT = 7.0
"""Held fixed. A free fit on Quora halves it, and the blend then ranks worse than cosine alone on other sites."""
DUPLICATE_SHARE = 0.38
WORD_ORDER_ROWS = 500


def unreported_rows(data: Path) -> list[dict[str, str]]:
    rows = read_rows(data / "quora_dev.csv")
    reported = {row[side] for row in rows if row["unbiased"] == "1" for side in ("question1", "question2")}
    return [row for row in rows if reported.isdisjoint((row["question1"], row["question2"]))]


def logistic_fit(columns: Floats, offset: Floats, labels: Floats, row_weights: Floats) -> Floats:
    """Newton's method, with a light ridge."""
    weights, ridge = np.zeros(columns.shape[1]), 0.1
    for _ in range(25):
        fitted = sigmoid(columns @ weights + offset)
        slope = columns.T @ (row_weights * (fitted - labels)) + ridge * weights
        curvature = (columns.T * row_weights * fitted * (1 - fitted)) @ columns + ridge * np.eye(len(weights))
        weights = weights - np.linalg.solve(curvature, slope)
    return weights


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(exists=True, path_type=Path))
def main(data: Path, model: Path) -> None:
    matcher = Matcher(ModelFolder.open(model), "cpu")
    rows = unreported_rows(data) + random.Random(0).sample(read_rows(data / "paws_wiki_train.csv"), WORD_ORDER_ROWS)
    pairs = labelled(rows)
    first, second = ([normalise(text) for text in side] for side in (pairs.first, pairs.second))
    cosine = matcher.cosines(first, second)
    reranker = (matcher.networks.rerank(first, second) + matcher.networks.rerank(second, first)) / 2
    features = with_reranker(pair_features(first, second, cosine), reranker)

    distant = cosine < 0.75
    slope, bias = np.polyfit(features["cosine"][distant], reranker[distant], 1)
    share = pairs.labels.mean()
    row_weights = np.where(pairs.labels, DUPLICATE_SHARE / share, (1 - DUPLICATE_SHARE) / (1 - share))
    offset = COSINE_WEIGHT * features.pop("cosine")
    weights = logistic_fit(np.stack(list(features.values()), axis=1), offset, pairs.labels * 1.0, row_weights)

    blend = dict(zip(features, weights.round(3).tolist(), strict=True)) | {"cosine": COSINE_WEIGHT}
    replace(matcher.model, stand_in={"bias": round(bias, 3), "cosine": round(slope, 3)}, blend=blend).save()
    click.echo(f"Fitted on {len(rows):,} pairs: {blend}")


if __name__ == "__main__":
    main()
