"""Hard negatives, for labels that have none: near neighbours that nobody linked."""

from collections.abc import Callable, Iterable, Sequence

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


def mine_negatives(matcher: Matcher, pairs: Labelled, nearest: Nearest, anchors: int, seed: int) -> Labelled:
    """The neighbours of some of the duplicates, and of as many other questions."""
    chosen = pairs.take(pairs.labels).sample(anchors, seed).first
    return _unlinked(matcher, pairs, nearest(chosen, _NEIGHBOURS, len(chosen)))


def nearest_among(matcher: Matcher, texts: Sequence[str]) -> Nearest:
    """For labels with no archive. The `texts` are normalised, and none are sampled."""

    def nearest(anchors: Sequence[str], count: int, sampled: int) -> list[tuple[str, str]]:
        index = ExactIndex(np.arange(len(texts)), matcher.embed(texts))
        found = index.search(unit(matcher.embed(anchors)), count + 1)[1][:, : count + 1].tolist()
        return [(anchor, texts[row]) for anchor, rows in zip(anchors, found, strict=True) for row in rows]

    return nearest


def _unlinked(matcher: Matcher, pairs: Labelled, found: Iterable[tuple[str, str]]) -> Labelled:
    """Unlabelled is not negative: a pair that the model already accepts is most often a duplicate that was missed."""
    origins = connected(pairs.take(pairs.labels), pairs.texts)
    known = {frozenset(pair) for pair in zip(pairs.first, pairs.second, strict=True)}
    fresh = {frozenset((a, b)): (a, b, False) for a, b in found if origins.get(a, a) != origins.get(b, b)}
    mined = Labelled.of(row for key, row in fresh.items() if key not in known)
    cosines = matcher.cosines(mined.first, mined.second)
    return mined.take(matcher.probabilities(mined.first, mined.second, cosines) < 0.5)
