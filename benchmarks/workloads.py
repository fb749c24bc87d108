"""Archives to time, each with some labelled pairs in it."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.csv_rows import read_rows
from benchmarks.metrics import f1
from benchmarks.processes import write_csv
from dupsearch.arrays import Flags, Ints
from training.datasets import corpus, unbiased


@dataclass(frozen=True)
class Workload:
    """A question's id is its row."""

    questions: list[str]
    bodies: list[str] | None
    pairs: Ints
    labels: Flags
    spare: list[str]
    """Questions of the same kind that are not in the archive."""

    def write(self, path: Path) -> Path:
        columns = {"id": range(len(self.questions)), "question": self.questions} | (
            {"body": self.bodies} if self.bodies else {}
        )
        return write_csv(path, list(columns), zip(*columns.values(), strict=True))

    def f1(self, clusters: Ints) -> float | str:
        return f1(self.labels, clusters[self.pairs[:, 0]] == clusters[self.pairs[:, 1]]) if len(self.labels) else ""


def short_questions(data: Path, size: int) -> Workload:
    """A random sample of the corpus. Up to a quarter is quora_dev pairs, unless the whole corpus is asked for."""
    others, shuffle = corpus(data), random.Random(0).shuffle
    shuffle(others)
    dev = unbiased(data / "quora_dev.csv") if size < len(others) else []
    shuffle(dev)
    dev = dev[: size // 8]
    texts = list(dict.fromkeys([*(row[side] for row in dev for side in ("question1", "question2")), *others]))
    questions = texts[:size]
    shuffle(questions)
    row_of = {text: row for row, text in enumerate(questions)}
    pairs = np.array([(row_of[row["question1"]], row_of[row["question2"]]) for row in dev])
    return Workload(questions, None, pairs, np.array([row["is_duplicate"] == "1" for row in dev]), texts[size:])


def bug_reports(data: Path, size: int) -> Workload:
    rows = read_rows(data / "hadoop_reports.csv.gz")[:size]
    return Workload(
        [row["title"] for row in rows],
        [row["description"] for row in rows],
        np.empty((0, 2), int),
        np.empty(0, bool),
        [],
    )
