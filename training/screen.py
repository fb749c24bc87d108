"""Fit the bundled screen, and measure it and its bias on insincere_dev beside the published reference.

    python -m training.screen DATA -o dupsearch/models/default/screen.npz [--reference]

The labelled rows have few sincere questions that name a group, so a classifier learns to flag the name. Questions
from Quora's pairs are nearly all sincere: all that name a group are added as such, with a sample of the others.
"""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import click
import numpy as np

from benchmarks.csv_rows import read_rows
from benchmarks.tables import data_argument, print_table
from dupsearch.arrays import Flags, Floats
from dupsearch.cli.terminal import progress_bar
from dupsearch.learning.metrics import Scores
from dupsearch.learning.screen_fit import NATURAL_RATE, best_cut, fit_screen
from dupsearch.matching.matcher import Matcher
from dupsearch.normalise import normalise
from dupsearch.runtime.folder import ModelFolder
from dupsearch.screening.screen import Screen
from training.datasets import labelled
from training.identities import PATTERNS, names_identity

_OTHERS = 20_000


def read_targets(path: Path) -> tuple[list[str], Flags]:
    rows = read_rows(path)
    return [normalise(row["question_text"]) for row in rows], np.array([row["target"] == "1" for row in rows])


def presumed_sincere(data: Path, known: set[str]) -> list[str]:
    texts = [text for text in labelled(read_rows(data / "quora_train.csv.gz")).normalised().texts if text not in known]
    Random(0).shuffle(texts)
    return [*filter(names_identity, texts), *[text for text in texts if not names_identity(text)][:_OTHERS]]


def measure(name: str, texts: list[str], labels: Flags, found: Floats, threshold: float) -> list[object]:
    scores = Scores.of(labels, found, threshold)
    groups = [np.array([bool(pattern.search(text)) for text in texts]) for pattern in PATTERNS.values()]
    sincere = [found[group & ~labels] >= threshold for group in (*groups, ~np.any(groups, axis=0))]
    flagged = [f"{flags.sum() / max(1, len(flags)):.1%} of {len(flags):,}" for flags in sincere]
    return [name, scores.f1, scores.precision, scores.recall, scores.auc, found.mean(), *flagged]


def reference_scores(texts: list[str], labels: Flags, tested: list[str], minutes: float) -> tuple[str, Floats, float]:
    """It learns nine tenths of the rows, and the rest choose its threshold."""
    import torch

    from training.references.budget import Budget
    from training.references.lstm_gru import lstm_gru

    torch.set_num_threads(1)
    torch.manual_seed(0)
    held, taught = np.split(np.random.default_rng(0).permutation(len(texts)), [len(texts) // 10])
    model = lstm_gru([texts[row] for row in taught], labels[taught], budget := Budget(60 * minutes))
    name = f"reference: {model.rows:,} rows, {model.epochs:.1f} epochs, {budget.used * minutes:.1f} minutes"
    threshold, _ = best_cut(labels[held], model.predict([texts[row] for row in held]), NATURAL_RATE)
    return name, model.predict(tested), threshold


@click.command(help=__doc__)
@data_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True)
@click.option("--reference", is_flag=True, help="Also train the LSTM + GRU reference.")
@click.option("--minutes", default=15.0, show_default=True, help="The most training time for the reference.")
def main(data: Path, output: Path, reference: bool, minutes: float) -> None:
    def rows() -> Iterator[list[object]]:
        matcher = Matcher(ModelFolder.open())
        extra = presumed_sincere(data, {*texts, *tested})
        vectors, presumed, probes = map(matcher.embed, (texts, extra, tested))
        for name, added in (("labelled rows alone", presumed[:0]), (f"with {len(extra):,} presumed sincere", presumed)):
            fit_screen(texts, vectors, labels, added, NATURAL_RATE, progress_bar).screen.save(output)
            screen = Screen.load(output)
            yield measure(name, tested, truth, screen.probabilities(tested, probes), float(screen.threshold))
        if reference:
            name, found, threshold = reference_scores(texts, labels, tested, minutes)
            yield measure(name, tested, truth, found, threshold)

    (texts, labels), (tested, truth) = (read_targets(data / f"insincere_{part}.csv.gz") for part in ("train", "dev"))
    groups = [f"Sincere, flagged: {group}" for group in (*PATTERNS, "none")]
    print_table(["Screen", "F1", "Precision", "Recall", "AUC", "Mean probability", *groups], rows())


if __name__ == "__main__":
    main()
