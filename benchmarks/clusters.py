"""Cluster quality beside connected components on cosine.

python -m benchmarks.clusters DATA
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import faiss
import numpy as np

from benchmarks.csv_rows import read_rows
from benchmarks.metrics import cluster_labels, components, f1, pairs_within
from benchmarks.peers import COSINE_THRESHOLD, base_vectors
from benchmarks.tables import data_argument, print_table
from dupsearch import Archive
from dupsearch.arrays import Ints
from training.datasets import labelled, unbiased


def both_methods(texts: list[str]) -> Iterator[tuple[str, Ints]]:
    vectors = base_vectors(texts)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, _, others = index.range_search(vectors, COSINE_THRESHOLD)
    owners = np.repeat(np.arange(len(texts)), (limits[1:] - limits[:-1]).tolist())
    yield "connected components on cosine", components(len(texts), np.stack([owners, others], axis=1))
    with TemporaryDirectory() as folder, Archive.open(folder) as archive:
        archive.add(enumerate(texts))
        archive.cluster()
        yield "dupsearch", cluster_labels(archive, len(texts))


def quora_rows(data: Path) -> Iterator[list[object]]:
    known = labelled(unbiased(data / "quora_dev.csv"))
    rows = {text: row for row, text in enumerate(dict.fromkeys(known.first + known.second))}
    first, second = ([rows[text] for text in side] for side in (known.first, known.second))
    for method, labels in both_methods(list(rows)):
        yield [method, f1(known.labels, labels[first] == labels[second]), int(np.bincount(labels).max())]


def banking_rows(data: Path) -> Iterator[list[object]]:
    rows = read_rows(data / "banking77.csv")
    for method, labels in both_methods([row["question"] for row in rows]):
        pairs = pairs_within(labels.tolist())
        one_intent = pairs_within(zip(labels.tolist(), (row["intent"] for row in rows), strict=True))
        yield [method, one_intent / pairs, pairs, int(np.bincount(labels).max())]


@click.command(help=__doc__)
@data_argument
def main(data: Path) -> None:
    print_table(["quora_dev as an archive", "F1 on its labelled pairs", "Largest cluster"], quora_rows(data))
    print_table(
        ["banking77", "Clustered pairs of one intent", "Clustered pairs", "Largest cluster"], banking_rows(data)
    )


if __name__ == "__main__":
    main()
