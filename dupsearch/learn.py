"""Teach a model a site's own idea of a duplicate, and measure it. Each function works with or without an archive."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dupsearch.archive import Archive
from dupsearch.errors import InputError
from dupsearch.extras import require_extra
from dupsearch.learning.calibration import Calibration, calibrate_pairs
from dupsearch.learning.evaluation import Evaluation, Training, evaluate_pairs
from dupsearch.learning.labels import Labelled
from dupsearch.learning.screen_fit import NATURAL_RATE, write_screen
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import is_blank, normalise
from dupsearch.progress import Progress, silent
from dupsearch.reading.labels import Label
from dupsearch.results import Mark, Skipped
from dupsearch.runtime.folder import open_model

Folder = str | os.PathLike[str]
Labels = Iterable[Label | Skipped]


def calibrate(
    labels: Labels,
    output: Folder,
    *,
    precision: float | None = None,
    archive: Archive | None = None,
    model: Folder | None = None,
    device: str = "auto",
) -> Calibration:
    """Write a model whose blend follows the labels, with its cut at probability 0.5.

    A label is `(text, text, is_duplicate)`, or a `Mark` on two ids of the `archive`.
    """
    if precision is not None and not 0 < precision <= 1:
        raise InputError(f"The precision must be above 0 and at most 1, not {precision}.")
    pairs, notes = _gather(labels, archive)
    nearest = archive.nearest if archive is not None else None
    result = calibrate_pairs(_matcher(archive, model, device), pairs.normalised(), nearest, precision, Path(output))
    return replace(result, notes=notes + result.notes)


def train(
    labels: Labels,
    output: Folder,
    *,
    reranker: str = "bert",
    epochs: float = 3,
    seed: int = 0,
    archive: Archive | None = None,
    model: Folder | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Training:
    """Fine-tune the encoder and the reranker. The same call carries on after an interruption."""
    if reranker not in ("bert", "lstm") or not epochs > 0:
        raise InputError("The reranker must be bert or lstm, and the epochs above 0.")
    require_extra("train")
    pairs, notes = _gather(labels, archive)
    from dupsearch.learning.tuning.job import TrainingJob

    job = TrainingJob(_matcher(archive, model, device), Path(output), reranker, epochs, seed, progress)
    return replace(job.run(pairs.normalised(), archive.nearest if archive is not None else None), notes=notes)


def evaluate(
    labels: Labels,
    *,
    threshold: float = 0.5,
    mistakes: int = 10,
    archive: Archive | None = None,
    model: Folder | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Evaluation:
    """Score the labelled pairs, and list up to `mistakes` of the surest wrong answers."""
    pairs, notes = _gather(labels, archive)
    return replace(evaluate_pairs(_matcher(archive, model, device), pairs, threshold, mistakes, progress), notes=notes)


def train_screen(
    rows: Iterable[tuple[str, bool]],
    output: Folder,
    *,
    rate: float = NATURAL_RATE,
    archive: Archive | None = None,
    model: Folder | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> float:
    """Write the model with a screen fitted to `(text, is_insincere)` rows. Return its cross-validated F1."""
    if not 0 < rate < 1:
        raise InputError(f"The rate must be between 0 and 1, not {rate}.")
    targets = {normalise(text): bool(insincere) for text, insincere in rows}
    return write_screen(_matcher(archive, model, device), targets, rate, Path(output), progress)


def import_model(
    output: Folder, *, encoder: str | None = None, reranker: str | None = None, prompt: str | None = None
) -> None:
    """Make a model folder from a sentence-transformers encoder, a cross-encoder or both, by hub name or folder."""
    if not (encoder or reranker):
        raise InputError("Name an encoder, a reranker or both.")
    require_extra("train")
    from dupsearch.learning.conversion.importing import import_networks

    import_networks(encoder, reranker, prompt, Path(output))


def _matcher(archive: Archive | None, model: Folder | None, device: str) -> Matcher:
    return archive.matcher if archive is not None and model is None else Matcher(open_model(model), device)


def _gather(labels: Labels, archive: Archive | None) -> tuple[Labelled, tuple[str, ...]]:
    """The labels as texts, and a note on each kind that had to be left out."""
    items = [item for item in labels if not isinstance(item, Skipped)]
    ids = {question for item in items if isinstance(item, Mark) for question in (item.first, item.second)}
    if ids and archive is None:
        raise InputError("These labels are ids, so they need the archive. Build it with: dupsearch index FILE")
    texts = archive.get(ids) if archive is not None else {}
    rows, unknown, empty = [], 0, 0
    for item in items:
        match item:
            case Mark(first, second, duplicate) if first in texts and second in texts:
                rows += [(texts[first], texts[second], duplicate)] * (first != second)
            case Mark():
                unknown += 1
            case (str() as first, str() as second, duplicate) if duplicate in (0, 1):
                blank = is_blank(first) or is_blank(second)
                rows += [(first, second, bool(duplicate))] * (not blank)
                empty += blank
            case _:
                raise InputError(f"A label is (text, text, True or False) or a Mark, not {repr(item)[:80]}")
    causes = ((unknown, "an id that the archive lacks"), (empty, "an empty question"))
    notes = tuple(f"Left out {number:,} of {len(items):,} pairs, for {cause}." for number, cause in causes if number)
    if not rows:
        raise InputError(" ".join(["There are no labelled pairs to use.", *notes]))
    return Labelled.of(rows), notes
