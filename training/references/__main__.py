"""Train the published reference models on quora_train, and tabulate them beside dupsearch.

    python -m training.references DATA

Each gets one core. Times are processor time.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.csv_rows import read_rows
from benchmarks.tables import data_argument, print_table
from dupsearch import score
from dupsearch.learning.labels import Labelled
from training.datasets import labelled, unbiased
from training.references.budget import Budget, Trained
from training.references.siamese_bert import siamese_bert
from training.references.siamese_lstm import siamese_lstm
from training.references.stacked_lstm import stacked_lstm
from training.references.trees import forest, xgboost


def bundled(pairs: Labelled, budget: Budget) -> Trained:
    return Trained(lambda first, second: np.array(score(zip(first, second, strict=True), device="cpu")), 0, None)


MODELS: dict[str, Callable[[Labelled, Budget], Trained]] = {
    "forest": forest,
    "xgboost": xgboost,
    "stacked-lstm": stacked_lstm,
    "siamese-lstm": siamese_lstm,
    "siamese-bert": siamese_bert,
    "dupsearch": bundled,
}


def compare(data: Path, names: tuple[str, ...], minutes: float) -> Iterator[list[object]]:
    train = labelled(read_rows(data / "quora_train.csv.gz"))
    tests = [labelled(unbiased(data / f"{name}.csv")) for name in ("quora_dev", "paws_quora_dev")]
    for name in names:
        torch.manual_seed(0)
        model = MODELS[name](train, budget := Budget(60 * minutes))
        spent, start = budget.used * minutes, time.process_time()
        accuracies = [((model.predict(test.first, test.second) >= 0.5) == test.labels).mean() for test in tests]
        rate = round(sum(map(len, tests)) / (time.process_time() - start))
        epochs = f"{model.epochs:.1f}" if model.epochs else ""
        yield [name, model.rows or "", epochs, f"{spent:.1f}" if model.rows else "", *accuracies, rate]


@click.command(help=__doc__)
@data_argument
@click.option("--minutes", default=15.0, show_default=True, help="The most training time for each model.")
@click.option("--only", multiple=True, type=click.Choice(list(MODELS)), help="Run this model; may be repeated.")
def main(data: Path, minutes: float, only: tuple[str, ...]) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    header = ["Model", "Rows", "Epochs", "Minutes", "quora_dev", "paws_quora_dev", "Pairs a second"]
    print_table(header, compare(data, only or tuple(MODELS), minutes))


if __name__ == "__main__":
    main()
