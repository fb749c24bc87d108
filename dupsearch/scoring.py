"""Probabilities for pairs of texts, with no archive."""

import os
from collections.abc import Iterable, Iterator, Sized

from dupsearch.batching import batched, overlapped
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import normalise
from dupsearch.progress import Progress, silent
from dupsearch.runtime.folder import open_model


def score(
    pairs: Iterable[tuple[str, str]],
    *,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> list[float]:
    """The probability that each pair asks the same thing. A pair with an empty side gets 0."""
    return list(stream_scores(Matcher(open_model(model), device), pairs, progress))


def stream_scores(matcher: Matcher, pairs: Iterable[tuple[str, str]], progress: Progress) -> Iterator[float]:
    def run(batch: list[tuple[str, str]]) -> list[float]:
        first, second = ([normalise(text) for text in side] for side in zip(*batch, strict=True))
        return matcher.probabilities(first, second, matcher.cosines(first, second)).tolist()

    with progress("Scoring", len(pairs) if isinstance(pairs, Sized) else None) as advance:
        for batch, probabilities in overlapped(run, batched(pairs, matcher.networks.chunk)):
            yield from probabilities
            advance(len(batch))
