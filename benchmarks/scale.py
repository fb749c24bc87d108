"""How time and memory grow: millions of synthetic questions, and thousands of variants of one template.

python -m benchmarks.scale growth
python -m benchmarks.scale templates
"""

import gc
import json
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.processes import index_and_cluster, median_run, run_module, write_csv
from benchmarks.tables import print_table
from dupsearch import Archive, read_questions
from dupsearch.arrays import Floats, Ints, Vectors, to_vectors
from dupsearch.executors import LocalExecutor
from dupsearch.matching.matcher import Matcher
from dupsearch.progress import Advance
from dupsearch.runtime.folder import ModelFolder
from dupsearch.store.opening import open_database

EXAMPLE = Path(__file__).parent.parent / "examples" / "questions.csv"
_TOPICS = 20_011
_SEARCH_STEPS = ("Building the search index", "Finding neighbours", "Updating neighbours")


class SyntheticMatcher(Matcher):
    """Stands in for the networks, so that the store, the search and the clustering can be timed at any size.

    Questions have a cosine near 0.5 within a topic, and half of them form groups of three at about 0.9.
    """

    def __init__(self, model: ModelFolder) -> None:
        super().__init__(model, "cpu")
        self._directions = np.random.default_rng(0).standard_normal((_TOPICS, model.dimensions), np.float32)

    def embed(self, texts: Sequence[str]) -> Vectors:
        numbers = np.array([int(text.split()[2]) for text in texts], np.int64)
        groups = np.where(numbers % 6 < 3, numbers // 6 * 6, numbers)

        def direction(seeds: Ints, salt: int) -> Floats:
            return (
                self._directions[seeds * salt % _TOPICS] * self._directions[(seeds // _TOPICS + seeds + salt) % _TOPICS]
            )

        return to_vectors(
            self._directions[groups % _TOPICS] + 0.9 * direction(groups, 7) + 0.45 * direction(numbers, 13)
        )

    def probabilities(self, first: Sequence[str], second: Sequence[str], cosine: Floats) -> Floats:
        return (cosine * 10 - 8).clip(0, 1)


class SyntheticExecutor(LocalExecutor):
    def matcher(self, model: ModelFolder) -> Matcher:
        return SyntheticMatcher(model)


@click.group(help=__doc__)
def main() -> None:
    """Choose a measurement."""


@main.command(hidden=True)
@click.argument("command")
@click.argument("index", type=click.Path(path_type=Path))
def synthetic(command: str, index: Path) -> None:
    """Print the seconds of the command's search steps, and of the rest."""
    searching, start = 0.0, time.perf_counter()

    @contextmanager
    def timed(step: str, total: int | None) -> Iterator[Advance]:
        nonlocal searching
        began = time.perf_counter()
        yield lambda done: None
        searching += (time.perf_counter() - began) * (step in _SEARCH_STEPS)

    gc.set_threshold(200_000)  # as the command line does
    (database := open_database(index)).prepare(create=True)
    archive = Archive(database, SyntheticExecutor("cpu"), None, timed)
    size = (
        archive.add(read_questions(index.with_suffix(".csv"))).added
        if command == "index"
        else archive.cluster().clustered
    )
    click.echo(json.dumps({"search": searching, "rest": time.perf_counter() - start - searching, "size": size}))


@main.command()
@click.argument("sizes", nargs=-1, type=int)
def growth(sizes: tuple[int, ...]) -> None:
    def measure(index: Path, count: int) -> dict[str, float]:
        texts = ((f"s{row}", f"Synthetic question {row} is about as long as a real one?") for row in range(count))
        write_csv(index.with_suffix(".csv"), ["id", "question"], texts)
        indexing, clustering = (
            run_module("benchmarks.scale", "synthetic", step, index) for step in ("index", "cluster")
        )
        run_module("dupsearch", "index", EXAMPLE, "--index", index)
        return {
            "store, s": indexing.steps["rest"],
            "search, s": indexing.steps["search"] + clustering.steps["search"],
            "clustering, s": clustering.steps["rest"],
            "`index`, peak MB": indexing.megabytes,
            "`cluster`, peak MB": clustering.megabytes,
            "database and FAISS file, MB": sum(path.stat().st_size for path in index.iterdir()) / 2**20,
            "questions clustered": clustering.steps["size"],
            "cold `query`, s": median_run("dupsearch", "query", "forgot my password", "--index", index).seconds,
            "`report`, s": run_module("dupsearch", "report", "--index", index, "-o", index / "report.html").seconds,
        }

    sizes = sizes or (200_000, 2_000_000)
    with TemporaryDirectory() as folder:
        runs = [measure(Path(folder, str(count)), count) for count in sizes]
    rows = (
        [name, *(f"{run[name]:,.2f}" for run in runs), f"{runs[-1][name] / runs[0][name]:.1f}x"] for name in runs[0]
    )
    print_table(["Synthetic questions", *(f"{count:,}" for count in sizes), "Growth"], rows)


@main.command()
def templates() -> None:
    numbers = random.Random(0).sample(range(100_000, 1_000_000), 5000)
    forms = {
        "different (order numbers)": [f"Where is my order {number}?" for number in numbers],
        "duplicates (punctuation)": [
            f"How do I reset my password{f'{n:013b}'.replace('0', '?').replace('1', '!')}" for n in range(5000)
        ],
    }

    def rows(folder: Path) -> Iterator[list[object]]:
        for place, (name, texts) in enumerate(forms.items()):
            for count in (1250, 5000):
                questions = write_csv(folder / "variants.csv", ["id", "question"], enumerate(texts[:count]))
                _, run = index_and_cluster(questions, index := folder / f"{place}-{count}")
                with Archive.open(index) as archive:
                    summary = archive.last_run()
                assert summary
                yield [name, count, f"{run.seconds:.1f}", run.megabytes, summary.scored, summary.largest]

    with TemporaryDirectory() as folder:
        print_table(
            ["Variants are", "Variants", "`cluster`, seconds", "Peak MB", "Pairs scored", "Largest cluster"],
            rows(Path(folder)),
        )


if __name__ == "__main__":
    main()
