"""Pair accuracy beside plain cosine, and how still a pair's probability holds.

python -m benchmarks.accuracy DATA
"""

import random
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.peers import COSINE_THRESHOLD, base_vectors
from benchmarks.tables import data_argument, print_table
from dupsearch import score
from dupsearch.arrays import Floats
from dupsearch.hardware import choose_device
from dupsearch.learning.metrics import auc
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import silent
from dupsearch.runtime.folder import ModelFolder
from dupsearch.runtime.networks import Networks
from dupsearch.scoring import stream_scores
from training.datasets import labelled, unbiased

SETS = ("quora_dev", "paws_quora_dev", "paws_wiki_dev", "medical", "askubuntu")


def base_cosines(pairs: list[tuple[str, str]]) -> Floats:
    rows = {text: row for row, text in enumerate({text for pair in pairs for text in pair})}
    vectors = base_vectors(list(rows))
    return np.array([vectors[rows[first]] @ vectors[rows[second]] for first, second in pairs])


def accuracy_rows(data: Path) -> Iterator[list[object]]:
    for name in SETS:
        known = labelled(unbiased(data / f"{name}.csv"))
        pairs = list(zip(known.first, known.second, strict=True))
        row: list[object] = [name, len(pairs)]
        for scores, cut in ((base_cosines(pairs), COSINE_THRESHOLD), (np.array(score(pairs)), 0.5)):
            row += [((scores >= cut) == known.labels).mean(), auc(known.labels, scores)]
        yield row


def stability_rows(data: Path) -> Iterator[list[object]]:
    import torch

    from dupsearch.runtime.torch_backend import TorchBackend

    known = labelled(random.Random(0).sample(unbiased(data / "quora_dev.csv"), 500))
    pairs = list(zip(known.first, known.second, strict=True))
    cpu, other = Matcher(ModelFolder.open(), "cpu"), Matcher(ModelFolder.open(), "cpu")
    on_gpu = choose_device("auto") == "cuda"
    other.networks = Networks(other.model, TorchBackend(other.model, *(() if on_gpu else ("cpu", torch.float32))))

    def together(matcher: Matcher, batch: list[tuple[str, str]]) -> Floats:
        return np.array(list(stream_scores(matcher, batch, silent)))

    def compare(name: str, a: Floats, b: Floats) -> list[object]:
        return [name, np.abs(a - b).mean(), np.abs(a - b).max(), int(((a >= 0.5) != (b >= 0.5)).sum())]

    torch_name = "torch fp16 on the GPU" if on_gpu else "torch fp32 on the CPU"
    for name, matcher in (("int8", cpu), (torch_name, other)):
        alone = np.concatenate([together(matcher, [pair[::-1]]) for pair in pairs])
        yield compare(f"{name}: in a batch, against alone in the other order", together(matcher, pairs), alone)
    yield compare(f"int8 against {torch_name}", together(cpu, pairs), together(other, pairs))


@click.command(help=__doc__)
@data_argument
def main(data: Path) -> None:
    print_table(["Set", "Pairs", "Cosine: accuracy", "AUC", "dupsearch: accuracy", "AUC"], accuracy_rows(data))
    persian = labelled(unbiased(data / "persian.csv"))
    texts, sample = sorted({*persian.first, *persian.second}), random.Random(0).sample
    pairs = [(first, second) for first, second in (sample(texts, 2) for _ in range(1000))]
    shares = (base_cosines(pairs) >= COSINE_THRESHOLD).mean(), (np.array(score(pairs)) >= 0.5).mean()
    print_table(["1,000 random pairs", "Cosine", "dupsearch"], [["persian: share called duplicates", *shares]])
    print_table(["500 quora_dev pairs", "Mean difference", "Largest", "Verdicts changed"], stability_rows(data))


if __name__ == "__main__":
    main()
