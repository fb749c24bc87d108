"""Probabilities for pairs of texts, with no archive."""

import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import closing

from dupsearch.batching import batched, overlapped
from dupsearch.executors import open_executor
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import normalise
from dupsearch.progress import Progress, silent
from dupsearch.runtime.folder import open_model


def score(
    pairs: Iterable[tuple[str, str]],
    *,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[float]:
    """The probability that each pair asks the same thing. A pair with an empty side gets 0."""
    folder = open_model(model)
    with closing(open_executor(device, scheduler)) as executor:
        return list(stream_scores(executor.matcher(folder), pairs, progress))


def stream_scores(matcher: Matcher, pairs: Iterable[tuple[str, str]], progress: Progress) -> Iterator[float]:
    def run(batch: list[tuple[str, str]]) -> list[float]:
        first, second = ([normalise(text) for text in side] for side in zip(*batch, strict=True))
        return matcher.probabilities(first, second, matcher.cosines(first, second)).tolist()

    with progress("Scoring", len(pairs) if isinstance(pairs, Sized) else None) as advance:
        for batch, probabilities in overlapped(run, batched(pairs, matcher.chunk)):
            yield from probabilities
            advance(len(batch))
