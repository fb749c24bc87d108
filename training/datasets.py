"""Read the public data sets that docs/benchmarks.md lists, from a folder that the caller names."""

from pathlib import Path

from benchmarks.csv_rows import read_rows
from dupsearch.learning.labels import Labelled


def labelled(rows: list[dict[str, str]]) -> Labelled:
    return Labelled.of((row["question1"], row["question2"], row["is_duplicate"] == "1") for row in rows)


def unbiased(path: Path) -> list[dict[str, str]]:
    """A file's rows. Of a Quora file, only those that keep the release's share of duplicates."""
    return [row for row in read_rows(path) if row.get("unbiased", "1") == "1"]


def corpus(data: Path) -> list[str]:
    """The distinct questions of `quora_train` and `unlabelled`."""
    train = labelled(read_rows(data / "quora_train.csv.gz"))
    others = [row["question"] for row in read_rows(data / "unlabelled.csv.gz")]
    return list(dict.fromkeys([*train.first, *train.second, *others]))
