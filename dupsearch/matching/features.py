"""The numbers that the blend weighs. Each is the same for a pair in either order."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from rapidfuzz import fuzz, process

from dupsearch.arrays import Floats

Features = dict[str, Floats]

COSINE_CENTRE = 0.8

_NUMBERS = re.compile(r"\d+(?:[.,]\d+)*")
_PUNCTUATION = re.compile(r"[\W_]+")
_RERANKER_FLOOR = -4.0
_MAX_CHARACTERS = 1000  # fuzzy ratios take the product of the lengths


def reordering(first: Sequence[str], second: Sequence[str]) -> tuple[Floats, Floats]:
    """How alike the words are in any order, and a measure that is high where they agree but their order does not."""
    words = {text: _PUNCTUATION.sub(" ", text[:_MAX_CHARACTERS]).strip() for text in {*first, *second}}
    left, right = [words[text] for text in first], [words[text] for text in second]
    in_order = process.cpdist(left, right, scorer=fuzz.ratio, dtype=np.float64) / 100
    any_order = process.cpdist(left, right, scorer=fuzz.token_sort_ratio, dtype=np.float64) / 100
    return any_order, (any_order - in_order).clip(min=0) * ((any_order - 0.8) * 5).clip(min=0)


def pair_features(first: Sequence[str], second: Sequence[str], cosine: Floats) -> Features:
    any_order, reordered = reordering(first, second)
    return {
        "bias": np.ones(len(cosine)),
        "cosine": cosine - COSINE_CENTRE,
        # Swapping two words leaves the cosine near 1, so its top end is weighed apart.
        "cosine_top": (cosine - 0.9).clip(min=0),
        "token_sort_ratio": any_order,
        "reordered": reordered,
        "numbers_clash": np.fromiter(map(numbers_clash, first, second), float, len(cosine)),
    }


def with_reranker(features: Features, logit: Floats) -> Features:
    """Far below zero the reranker's logit is noise outside Quora, so it levels off and the cosine ranks."""
    return features | {"reranker": np.logaddexp(logit, _RERANKER_FLOOR)}


def weigh(weights: Mapping[str, float], features: Features) -> Floats:
    return np.sum([weight * features[name] for name, weight in weights.items()], axis=0)


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-logit))


def numbers_clash(a: str, b: str) -> bool:
    """Each text has a number that the other lacks."""
    left, right = ({number.replace(",", "") for number in _NUMBERS.findall(text)} for text in (a, b))
    return bool(left - right and right - left)
