"""Gives questions their verdicts."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import cached_property

from dupsearch.arrays import Vectors
from dupsearch.batching import batched, overlapped
from dupsearch.errors import InputError
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import body_of, normalise, title_of
from dupsearch.progress import Progress, silent
from dupsearch.results import Screening
from dupsearch.runtime.folder import ModelFolder, open_model
from dupsearch.screening.screen import Screen


class Screener:
    """A screen fits one encoder. A model without a screen borrows the bundled one, with its encoder."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._model = matcher.model if matcher.model.screen_file.exists() else ModelFolder.open()
        self._screen = Screen.load(self._model.screen_file)

    @cached_property
    def _encoder(self) -> Matcher:
        fits = self._model.vector_fingerprint == self._matcher.model.vector_fingerprint
        return self._matcher if fits else Matcher(self._model, self._matcher.device)

    def run(
        self, texts: Sequence[str], vectors: Vectors | None = None, threshold: float | None = None
    ) -> list[Screening]:
        """`texts` are as stored, and `vectors` are the matcher's for them. Text that it cannot read gets 0."""
        titles = list(map(title_of, texts))
        if vectors is None or self._encoder is not self._matcher or any(map(body_of, texts)):
            vectors = self._encoder.embed(titles)
        cut, found = threshold or float(self._screen.threshold), self._screen.probabilities(titles, vectors).tolist()
        found = [0.0 if self._encoder.scripts.unreadable(text) else p for text, p in zip(titles, found, strict=True)]
        return [Screening(probability, "insincere" if probability >= cut else "sincere") for probability in found]

    def stream(self, texts: Iterable[str], threshold: float | None, progress: Progress) -> Iterator[Screening]:
        if isinstance(texts, str) or not (threshold is None or 0 < threshold <= 1):
            raise InputError("Screening takes a list of texts, and a threshold above 0 and at most 1.")
        batches = batched(map(normalise, texts), self._encoder.chunk)
        with progress("Screening", len(texts) if isinstance(texts, Sized) else None) as advance:
            for batch, verdicts in overlapped(lambda batch: self.run(batch, None, threshold), batches):
                yield from verdicts
                advance(len(batch))


def screen(
    texts: Iterable[str],
    *,
    threshold: float | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> list[Screening]:
    """How likely each text is a provocation rather than a question. The threshold is the model's own by default."""
    return list(Screener(Matcher(open_model(model), device)).stream(texts, threshold, progress))
