"""How time and memory grow: a million synthetic questions, and thousands of variants of one template.

python -m benchmarks.scale million
python -m benchmarks.scale templates
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.processes import index_and_cluster, median_run, run_module, write_csv
from benchmarks.tables import print_table
from dupsearch import Archive, read_questions
from dupsearch.arrays import Floats, Ints, Vectors, to_vectors
from dupsearch.matching.matcher import Matcher
from dupsearch.model_choice import ModelChoice
from dupsearch.progress import silent
from dupsearch.runtime.folder import ModelFolder
from dupsearch.store.opening import open_database

EXAMPLE = Path(__file__).parent.parent / "examples" / "questions.csv"
_TOPICS = 20_011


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


@click.group(help=__doc__)
def main() -> None:
    """Choose a measurement."""


@main.command(hidden=True)
@click.argument("step")
@click.argument("index", type=click.Path(path_type=Path))
def synthetic(step: str, index: Path) -> None:
    database = open_database(index)
    database.prepare(create=True)
    archive = Archive(database, ModelChoice("cpu", SyntheticMatcher(ModelFolder.open())), silent)
    if step == "index":
        archive.add(read_questions(index.with_suffix(".csv")))
    else:
        click.echo(archive.cluster().clustered)


@main.command()
@click.option("--size", default=1_000_000, show_default=True)
def million(size: int) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        for count in (10_000, size):
            index = folder / str(count)
            texts = (
                (f"s{number}", f"Synthetic question {number} is about as long as a real one?")
                for number in range(count)
            )
            write_csv(index.with_suffix(".csv"), ["id", "question"], texts)
            runs = [run_module("benchmarks.scale", "synthetic", step, index) for step in ("index", "cluster")]
            run_module("dupsearch", "index", EXAMPLE, "--index", index)
            runs.append(median_run("dupsearch", "query", "forgot my password", "--index", index))
            runs.append(run_module("dupsearch", "report", "--index", index, "-o", page := folder / "report.html"))
            cells = [f"{run.seconds:.{2 if run.seconds < 1 else 1}f} s, {run.megabytes:,} MB" for run in runs]
            yield [count, int(runs[1].output), *cells, f"{page.stat().st_size // 1000} kB"]

    with TemporaryDirectory() as folder:
        print_table(
            ["Synthetic questions", "Clustered", "`index`", "`cluster`", "cold `query`", "`report`", "Page"],
            rows(Path(folder)),
        )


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
