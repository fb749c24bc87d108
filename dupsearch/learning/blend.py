"""Fits a model's blend, its cut and its cosine floors to labelled pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dupsearch.arrays import Flags, Floats, Ints
from dupsearch.errors import InputError
from dupsearch.learning.labels import Labelled, connected
from dupsearch.learning.logistic import fit_bounded
from dupsearch.learning.metrics import Scores, sweep
from dupsearch.learning.negatives import has_hard_negatives
from dupsearch.matching.features import COSINE_CENTRE, sigmoid
from dupsearch.matching.matcher import Matcher
from dupsearch.runtime.folder import ModelFolder

SPREADS = {
    "bias": 10,
    "cosine": 6,
    "cosine_top": 4,
    "token_sort_ratio": 1.5,
    "reordered": 2,
    "numbers_clash": 0.7,
    "reranker": 0.4,
}
"""How far each weight may be expected to move from the starting model's."""
_LEAST_WEIGHTS = {"cosine": 4.0, "cosine_top": -4.0, "reranker": 0.0}
"""Whatever the labels, a closer pair is never the less likely one."""
_FOLDS = 5
_FEWEST_ACCEPTED = 5
_LEAST_CLUSTER, _LEAST_RELATED, _RELATED_MARGIN = 0.55, 0.25, 0.1


@dataclass(frozen=True)
class BlendFit:
    model: ModelFolder
    before: Scores
    after: Scores
    """By cross-validation."""


def fit_blend(
    matcher: Matcher,
    pairs: Labelled,
    precision: float | None = None,
    presumed: int = 0,
    spreads: Mapping[str, float] = SPREADS,
) -> BlendFit:
    """`pairs` are normalised. The last `presumed` of them steady the fit, and count in no score and no cut.

    The result has the starting model's path, and is not saved.
    """
    model, real = matcher.model, np.arange(len(pairs)) < len(pairs) - presumed
    features, open_rows = matcher.blend_inputs(pairs.first, pairs.second)
    columns = np.stack([features[name] for name in model.blend], axis=1)
    cosines, ruled = features["cosine"] + COSINE_CENTRE, pairs.take(~open_rows)
    by_rule = matcher.probabilities(ruled.first, ruled.second, cosines[~open_rows])

    def probabilities(weights: Floats) -> Floats:
        result = sigmoid(columns @ weights)
        result[~open_rows] = by_rule
        return result

    def fit(rows: Flags) -> tuple[Floats, float]:
        """The weights, and the precision that their cut reached."""
        weights = fit_bounded(columns[rows & open_rows], pairs.labels[rows & open_rows], prior, spread, least)
        fitted, reached = rows & open_rows & real, 1.0
        if precision and fitted.any():
            certain = pairs.labels[rows & ~open_rows & (probabilities(weights) >= 0.5)]
            cut, reached = _cut_for(precision, pairs.labels[fitted], columns[fitted] @ weights, certain)
            weights = weights - cut * np.array([name == "bias" for name in model.blend])
        return weights, reached

    prior, spread = np.array(list(model.blend.values())), np.array([spreads[name] for name in model.blend], float)
    least = np.array([_LEAST_WEIGHTS.get(name, -np.inf) for name in model.blend])
    weights, reached = fit(np.ones(len(pairs), bool))
    if precision and reached < precision:
        raise InputError(f"No cut reaches a precision of {precision:g} on these labels. The best is {reached:.2f}.")
    folds, unseen = _folds(pairs), np.empty(len(pairs))
    for fold in range(_FOLDS):
        unseen[folds == fold] = probabilities(fit(folds != fold)[0])[folds == fold]
    blend = dict(zip(model.blend, weights.round(4).tolist(), strict=True))
    floors = _floors(model, pairs.labels[real], cosines[real], probabilities(weights)[real] >= 0.5)
    fitted_model = replace(model, blend=blend, related_cosine=floors["related"], cluster_cosine=floors["cluster"])
    before, after = (Scores.of(pairs.labels[real], found[real]) for found in (probabilities(prior), unseen))
    return BlendFit(fitted_model, before, after)


def fit_stand_in(matcher: Matcher, pairs: Labelled) -> dict[str, float]:
    """The line that gives the reranker's logit from the cosine, for the distant pairs that it does not read."""
    cosines = matcher.cosines(pairs.first, pairs.second)
    distant = cosines <= max(matcher.model.cluster_cosine, float(np.quantile(cosines, 0.2)))
    far, rerank = pairs.take(distant), matcher.networks.rerank
    logits = (rerank(far.first, far.second) + rerank(far.second, far.first)) / 2
    columns = np.stack([np.ones(len(far)), cosines[distant] - COSINE_CENTRE], axis=1)
    bias, slope = np.linalg.lstsq(columns, logits)[0].round(3).tolist()
    return {"bias": bias, "cosine": slope}


def _cut_for(precision: float, labels: Flags, logits: Floats, certain: Flags) -> tuple[float, float]:
    """The cut that finds the most duplicates at that precision, or else the most precise; and its precision."""
    cuts, hits, alarms = sweep(labels, logits)
    reached = (hits + certain.sum()) / (hits + alarms + len(certain))
    reached[hits + alarms < min(_FEWEST_ACCEPTED, len(labels))] = 0
    best = int(np.argmax(np.where(reached >= precision, 1 + hits, reached)))
    return float(cuts[best : best + 2].mean()) - 1e-3, float(reached[best])


def _folds(pairs: Labelled) -> Ints:
    """Pairs about one question stay in one fold."""
    origins = connected(pairs.take(pairs.labels), pairs.texts)
    groups = np.unique([origins[text] for text in pairs.first], return_inverse=True)[1]
    return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS


def _floors(model: ModelFolder, labels: Flags, cosines: Floats, accepted: Flags) -> Mapping[str, float]:
    """Look as far as the blend accepts. Easy negatives cannot vouch for that in clusters, so those keep their floor."""
    reach = float(np.quantile(cosines[accepted], 0.05)) if accepted.any() else 1
    cluster = max(reach, _LEAST_CLUSTER) if has_hard_negatives(labels, cosines) else 1
    return {
        "related": round(min(model.related_cosine, max(reach - _RELATED_MARGIN, _LEAST_RELATED)), 3),
        "cluster": round(min(model.cluster_cosine, cluster), 3),
    }
