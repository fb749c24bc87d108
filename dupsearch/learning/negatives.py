"""Hard negatives, for labels that have none: near neighbours that nobody linked."""

from collections.abc import Callable, Sequence

import numpy as np

from dupsearch.arrays import Flags, Floats, unit
from dupsearch.learning.labels import Labelled, connected
from dupsearch.matching.matcher import Matcher
from dupsearch.search.exact import ExactIndex

Nearest = Callable[[Sequence[str], int, int], list[tuple[str, str]]]
"""As `Archive.nearest`."""

_NEIGHBOURS = 3
_HARD_SHARE = 0.05


def has_hard_negatives(labels: Flags, cosines: Floats) -> bool:
    """Whether enough of the negatives are as close as the farthest quarter of the duplicates."""
    hard = cosines[~labels] >= np.quantile(cosines[labels], 0.25) if labels.any() else labels
    return bool(hard.sum() >= max(1, _HARD_SHARE * labels.sum()))


def mine_neighbours(matcher: Matcher, known: Labelled, texts: Sequence[str], nearest: Nearest) -> Labelled:
    """The neighbours of `texts`, and of as many other questions, that `known` says nothing about.

    Unlabelled is not negative: a pair that the model already accepts is most often a duplicate that nobody linked.
    So each pair is labelled with the model's own verdict.
    """
    origins = connected(known.take(known.labels), known.texts)
    labelled = {frozenset(pair) for pair in zip(known.first, known.second, strict=True)}
    found = nearest(texts, _NEIGHBOURS, len(texts))
    fresh = {frozenset((a, b)): (a, b, False) for a, b in found if origins.get(a, a) != origins.get(b, b)}
    mined = Labelled.of(row for key, row in fresh.items() if key not in labelled)
    cosines = matcher.cosines(mined.first, mined.second)
    return Labelled(mined.first, mined.second, matcher.probabilities(mined.first, mined.second, cosines) >= 0.5)


def nearest_among(matcher: Matcher, texts: Sequence[str]) -> Nearest:
    """For labels with no archive. The `texts` are normalised, and none are sampled."""

    def nearest(anchors: Sequence[str], count: int, sampled: int) -> list[tuple[str, str]]:
        index = ExactIndex(np.arange(len(texts)), matcher.embed(texts))
        found = index.search(unit(matcher.embed(anchors)), count + 1)[1][:, : count + 1].tolist()
        return [(anchor, texts[row]) for anchor, rows in zip(anchors, found, strict=True) for row in rows]

    return nearest
