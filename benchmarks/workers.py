"""One and two one-core Dask workers on loopback, and how their clusters agree with one machine's.

python -m benchmarks.workers DATA
"""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.metrics import cluster_labels, same_membership
from benchmarks.processes import run_module
from benchmarks.tables import data_argument, print_table
from benchmarks.workloads import short_questions
from dupsearch import Archive
from dupsearch.workers.local import local_cluster


def rows(questions: Path, size: int) -> Iterator[list[object]]:
    labels = []
    for workers in (0, 1, 2):
        index = questions.with_name(f"index-{workers}")
        with local_cluster(f"local:{workers}", threads=1) if workers else nullcontext() as cluster:
            options = ["--index", index, *(["--scheduler", cluster.scheduler_address] if cluster else [])]
            runs = [run_module("dupsearch", *command, *options) for command in (["index", questions], ["cluster"])]
        with Archive.open(index) as archive:
            labels.append(cluster_labels(archive, size))
        seconds = [f"{run.seconds:.1f}" for run in (*runs, runs[0] + runs[1])]
        yield [workers or "none: one process on every core", *seconds, f"{same_membership(labels[0], labels[-1]):.2%}"]


@click.command(help=__doc__)
@data_argument
@click.option("--size", default=30_000, show_default=True, help="Above 20,000, the search is sharded.")
def main(data: Path, size: int) -> None:
    with TemporaryDirectory() as folder:
        questions = short_questions(data, size).write(Path(folder, "questions.csv"))
        print_table(["Workers", "`index`, s", "`cluster`, s", "Both", "In the same cluster"], rows(questions, size))


if __name__ == "__main__":
    main()
