"""Read the public data sets that docs/benchmarks.md lists, from a folder that the caller names."""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class LabelledPairs:
    first: list[str]
    second: list[str]
    labels: NDArray[np.bool_]


def read_rows(path: Path) -> list[dict[str, str]]:
    csv.field_size_limit(2**30)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def labelled(rows: list[dict[str, str]]) -> LabelledPairs:
    first, second, labels = ([row[name] for row in rows] for name in ("question1", "question2", "is_duplicate"))
    return LabelledPairs(first, second, np.array(labels) == "1")


def unbiased(path: Path) -> list[dict[str, str]]:
    """A file's rows. Of a Quora file, only those that keep the release's share of duplicates."""
    return [row for row in read_rows(path) if row.get("unbiased", "1") == "1"]


def corpus(data: Path) -> list[str]:
    """The distinct questions of `quora_train` and `unlabelled`."""
    train = labelled(read_rows(data / "quora_train.csv.gz"))
    others = [row["question"] for row in read_rows(data / "unlabelled.csv.gz")]
    return list(dict.fromkeys([*train.first, *train.second, *others]))
