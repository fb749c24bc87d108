"""A random forest and XGBoost on bag-of-words, length, shared-word and fuzzy features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz import fuzz, process
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from xgboost import XGBClassifier

from dupsearch.learning.labels import Labelled
from training.references.budget import Budget, Trained

_RATIOS = (fuzz.QRatio, fuzz.partial_ratio, fuzz.token_sort_ratio, fuzz.token_set_ratio)


def forest(pairs: Labelled, budget: Budget) -> Trained:
    return _fit(RandomForestClassifier(100, min_samples_leaf=2, n_jobs=1, random_state=0), pairs)


def xgboost(pairs: Labelled, budget: Budget) -> Trained:
    return _fit(XGBClassifier(n_estimators=400, max_depth=6, learning_rate=0.1, n_jobs=1, random_state=0), pairs)


def _fit(model: Any, pairs: Labelled) -> Trained:
    """Trees finish well inside the allowance, so they use every row."""
    bag = CountVectorizer(max_features=3000).fit([*pairs.first, *pairs.second])

    def features(first: Sequence[str], second: Sequence[str]) -> Any:
        ratios = [process.cpdist(first, second, scorer=ratio, processor=str.lower) for ratio in _RATIOS]
        dense = np.column_stack([list(map(_counts, first, second)), *ratios])
        return sparse.hstack([dense, bag.transform(first), bag.transform(second)], format="csr", dtype=np.float32)

    model.fit(features(pairs.first, pairs.second), pairs.labels)
    return Trained(lambda first, second: model.predict_proba(features(first, second))[:, 1], len(pairs), None)


def _counts(a: str, b: str) -> list[float]:
    left, right = a.lower().split(), b.lower().split()
    shared, total = len({*left} & {*right}), len({*left}) + len({*right})
    sizes = [len(a), len(b), abs(len(a) - len(b)), len(left), len(right)]
    return [*sizes, shared, total, shared / max(1, total), left[:1] == right[:1], left[-1:] == right[-1:]]
