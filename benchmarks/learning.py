"""What `calibrate`, `train` and the multilingual model gain, on rows that they did not see.

python -m benchmarks.learning DATA [calibrate] [links] [multilingual] [train]
"""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.csv_rows import read_rows
from benchmarks.processes import run_module, write_csv
from benchmarks.tables import data_argument, print_table
from dupsearch import Archive, Mark, calibrate, evaluate, import_model, read_labels, read_questions
from dupsearch.learning.labels import Labelled
from training.datasets import labelled

Rows = Iterator[list[object]]
_HEADER = ["Measured on", "Model", "Seconds to make", "Accuracy", "AUC"]


def _row(name: str, pairs: Labelled, label: str, model: Path | None, seconds: float | None = None) -> list[object]:
    scores = evaluate(pairs.rows, model=model).scores
    return [f"{len(pairs):,} {name} pairs", label, f"{seconds:.0f}" if seconds else "", scores.accuracy, scores.auc]


def _fit(command: str, pairs: Labelled, output: Path, *options: object) -> tuple[Path, float]:
    labels = write_csv(output.with_suffix(".csv"), ["question1", "question2", "is_duplicate"], pairs.rows)
    return output, run_module("dupsearch", command, labels, "-o", output, *options).seconds


def _known_and_rest(path: Path, size: int) -> list[Labelled]:
    pairs = labelled(read_rows(path))
    return [pairs.take(rows) for rows in np.split(np.random.default_rng(0).permutation(len(pairs)), [size])]


def calibration_rows(data: Path, folder: Path) -> Rows:
    known, rest = _known_and_rest(data / "askubuntu.csv", 300)
    yield _row("askubuntu", rest, "bundled", None)
    yield _row("askubuntu", rest, "`calibrate` on 300 others", *_fit("calibrate", known, folder / "askubuntu"))


def multilingual_rows(data: Path, folder: Path) -> Rows:
    known, rest = _known_and_rest(data / "persian.csv", 300)
    yield _row("persian", rest, "bundled", None)
    start = time.perf_counter()
    import_model(model := folder / "multilingual", encoder="multilingual")
    yield _row("persian", rest, "`model import multilingual`", model, time.perf_counter() - start)
    fitted = _fit("calibrate", known, folder / "persian", "--model", model)
    yield _row("persian", rest, "then `calibrate` on 300 others", *fitted)


def training_rows(data: Path, folder: Path) -> Rows:
    pairs = labelled(read_rows(data / "medical.csv"))
    questions = np.random.default_rng(0).permutation(sorted(set(pairs.first)))
    half = np.isin(pairs.first, questions[: len(questions) // 2])
    known, rest = pairs.take(half), pairs.take(~half)
    yield _row("medical", rest, "bundled", None)
    yield _row("medical", rest, "`calibrate` on the other half", *_fit("calibrate", known, folder / "medical"))
    for kind in ("bert", "lstm"):
        yield _row(
            "medical", rest, f"`train --reranker {kind}`", *_fit("train", known, folder / kind, "--reranker", kind)
        )


def link_rows(data: Path, folder: Path) -> Rows:
    """Calibrate on every link, which leaves none to test on: this shows whether the clusters flood."""
    for name, questions, links in (
        ("beer", "beer.stackexchange/Posts.xml", "beer.stackexchange/PostLinks.xml"),
        ("hadoop", "hadoop_reports.csv.gz", "hadoop_duplicates.csv"),
    ):
        with Archive.open(folder / f"{name}-index") as archive:
            archive.add(read_questions(data / questions))
            marks = [link for link in read_labels(data / links) if isinstance(link, Mark)]
            marks = [link for link in marks if len(archive.get([link.first, link.second])) == 2]
            calibrate(marks, folder / name, archive=archive)
            for label, model in (("bundled", "default"), ("calibrated", folder / name)):
                archive.use_model(model)
                run = archive.cluster()
                homes = {member.id: cluster.id for cluster in archive.clusters() for member in cluster.members}
                joined = sum(homes.get(link.first, 0) == homes.get(link.second) for link in marks)
                accepted = evaluate(marks, archive=archive).scores.true_positives
                yield [name, label, len(marks), accepted, joined, f"{run.clustered / run.questions:.1%}", run.largest]


_PARTS = {
    "calibrate": (_HEADER, calibration_rows),
    "links": (["Archive", "Model", "Links", "Accepted", "In one cluster", "Questions clustered", "Largest"], link_rows),
    "multilingual": (_HEADER, multilingual_rows),
    "train": (_HEADER, training_rows),
}


@click.command(help=__doc__)
@data_argument
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
def main(data: Path, parts: tuple[str, ...]) -> None:
    with TemporaryDirectory() as folder:
        for header, rows in map(_PARTS.__getitem__, parts or _PARTS):
            print_table(header, rows(data, Path(folder)))


if __name__ == "__main__":
    main()
